//! Launches that do many pieces of work, as `kernels/jobs.cuh` describes.

use bytemuck::Pod;
use graph_core::{Count, List, MemoryOps, Number, Result};

use super::CudaQueue;
use crate::abi::{self, FEW_JOBS, JOB_HEAD_WORDS, JOBS_HEAD_WORDS, Kernel, MAX_JOBS, Words};

/// Jobs are sized for their worst case, so together they get more blocks than the device runs at
/// once: up to this many times as many.
const OVERSUBSCRIPTION: usize = 4;

impl CudaQueue {
    /// The blocks for each job of a launch, given how many threads each could use.
    pub(super) fn blocks_of_jobs(&self, threads: &[usize]) -> Vec<usize> {
        let blocks = threads.iter().map(|&threads| self.blocks(threads));
        let total: usize = blocks.clone().sum();
        let allowed = total.min(OVERSUBSCRIPTION * self.blocks(usize::MAX));
        blocks
            .map(|blocks| (blocks * allowed).div_ceil(total))
            .collect()
    }

    /// Launches a kernel whose jobs each loop over up to some number of elements. Jobs without
    /// elements are left out.
    pub(super) fn launch_jobs<'a, Work: Pod>(
        &mut self,
        kernel: Kernel,
        jobs: impl Iterator<Item = (&'a Work, usize)>,
    ) -> Result<()> {
        let (jobs, threads): (Vec<_>, Vec<_>) = jobs.filter(|&(_, threads)| threads > 0).unzip();
        let blocks = self.blocks_of_jobs(&threads);
        self.launch_job_blocks(kernel, jobs.into_iter().zip(blocks))
    }

    /// Launches a kernel with this many blocks for each job, unless there is no job.
    pub(super) fn launch_job_blocks<'a, Work: Pod>(
        &mut self,
        kernel: Kernel,
        jobs: impl Iterator<Item = (&'a Work, usize)>,
    ) -> Result<()> {
        let (mut words, mut count, mut blocks) = (vec![0; JOBS_HEAD_WORDS], 0, 0);
        for (work, num_blocks) in jobs {
            let head: [usize; JOB_HEAD_WORDS] = [count, blocks, num_blocks];
            words.extend(head.map(|word| word as u64));
            words.extend(bytemuck::cast_slice::<Work, u64>(std::slice::from_ref(
                work,
            )));
            (count, blocks) = (count + 1, blocks + num_blocks);
        }
        if count == 0 {
            return Ok(());
        }
        if count > FEW_JOBS {
            words[0] = self.upload(&words[JOBS_HEAD_WORDS..])?;
            words.truncate(JOBS_HEAD_WORDS);
        }
        words[1] = count as u64;
        let job_words = JOB_HEAD_WORDS + size_of::<Work>() / size_of::<u64>();
        words.resize(JOBS_HEAD_WORDS + FEW_JOBS * job_words, 0);
        self.launch_blocks(kernel, blocks, &[&Words(words)])
    }

    /// As [`MemoryOps::reserve`], but it leaves the copy to [`copy_lists`](Self::copy_lists), which
    /// does those of many lists in one launch.
    pub(super) fn reserve_later<T: Number>(
        &mut self,
        list: &mut List<T>,
        capacity: usize,
        copies: &mut Vec<abi::ListToCopy>,
    ) -> Result<()> {
        if capacity > list.capacity() {
            let count = self.resolve(list.count())?;
            let mut larger = self.list(list.capacity_for(capacity))?;
            larger.set_count(Count::Exact(count));
            let (to, from) = (self.array(larger.view()), self.array(list.view()));
            copies.push(abi::ListToCopy { to, from, count });
            *list = larger;
        }
        Ok(())
    }

    pub(super) fn copy_lists(&mut self, copies: &[abi::ListToCopy]) -> Result<()> {
        copies.chunks(MAX_JOBS).try_for_each(|copies| {
            self.launch_jobs(Kernel::copy_lists, copies.iter().map(|it| (it, it.count)))
        })
    }
}
