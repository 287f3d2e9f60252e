//! The limit on memory that Linux's control groups set for a container, a service or a cluster job.
//!
//! `Process::cgroup_limits` of `sysinfo` 0.39 cannot replace this module. It finds no limit unless
//! the process's own group has a folder with memory files in it. That folder is missing in a
//! container that is told the host's name for its group, as Docker does with cgroup v1, and the
//! files are missing where only a parent group has the memory controller.

use std::path::Path;

/// The lowest memory limit, in bytes, of this process's control groups and their ancestors.
pub fn memory_limit() -> Option<usize> {
    limit_in(|file| std::fs::read_to_string(file).ok())
}

fn limit_in(read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let lowest = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            "memory" => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        // A container may be told the host's name for its group, yet have it mounted as the root.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let limits = groups.filter_map(|group| read(&Path::new(mount).join(group).join(file)));
        limits.filter_map(|limit| limit.trim().parse().ok()).min()
    };
    let groups = read(Path::new("/proc/self/cgroup"))?;
    groups.lines().filter_map(lowest).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
        limit_in(|path| match path.strip_prefix("/sys/fs/cgroup") {
            Ok(path) => Some(files.iter().find(|file| path == file.0)?.1.into()),
            Err(_) => Some(groups.into()),
        })
    }

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let files = [
            ("jobs/memory.max", "9000\n"),
            ("jobs/a:b/memory.max", "4096\n"),
            ("jobs/a:b/step/memory.max", "max\n"),
            ("jobs/other/memory.max", "1\n"),
        ];
        assert_eq!(limit("0::/jobs/a:b/step\n", &files), Some(4096));
        assert_eq!(limit("0::/\n", &[("memory.max", "512\n")]), Some(512));
    }

    #[test]
    fn version_1_is_found_under_the_hosts_name_for_the_group() {
        let groups = "5:cpu,cpuacct:/small\n4:memory:/docker/1f2e\n0::/\n";
        let files = [
            ("memory/memory.limit_in_bytes", "2048\n"),
            ("memory/small/memory.limit_in_bytes", "1\n"),
        ];
        assert_eq!(limit(groups, &files), Some(2048));
    }

    #[test]
    fn there_may_be_no_limit() {
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
        assert_eq!(limit("0::/user\n", &[]), None);
        assert_eq!(limit_in(|_| None), None);
    }
}
