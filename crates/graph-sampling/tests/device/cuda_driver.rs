//! Each way that the driver can be missing or unfit is a clear error.

use backend_cuda::Cuda;
use graph_sampling::ErrorKind;
use test_support::assert_error;

use crate::with_setting;

#[test]
#[ignore = "needs a GPU or `cargo xtask emulate`"]
fn a_device_that_does_not_exist() {
    assert_error(Cuda::new(999), ErrorKind::Backend, &["no CUDA device 999"]);
    assert_error(
        Cuda::new(1 << 32),
        ErrorKind::Backend,
        &["no CUDA device 4294967296"],
    );
    assert!(!Cuda::new(0).unwrap().name().is_empty());
}

fn refused(setting: &str, value: &str, words: &[&str]) {
    with_setting(setting, value, || {
        assert_error(Cuda::new(0), ErrorKind::Backend, words)
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_driver_that_is_too_old() {
    refused(
        "EMULATOR_DRIVER_VERSION",
        "11080",
        &["too old", "11.8", "525"],
    );
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_machine_without_devices() {
    refused("EMULATOR_DEVICES", "0", &["no CUDA device"]);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn the_toolkits_stub_library() {
    refused("EMULATOR_INIT_ERROR", "34", &["stub"]);
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_status_code_that_cust_does_not_know() {
    refused(
        "EMULATOR_INIT_ERROR",
        "46",
        &["46 (CUDA_ERROR_DEVICE_UNAVAILABLE)", "exclusive mode"],
    );
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn the_oldest_driver_works() {
    with_setting("EMULATOR_DRIVER_VERSION", "12000", || {
        assert_eq!(crate::graph(50, 100).num_edges(), 100);
    });
}
