//! What NVIDIA's driver says of itself and of its GPUs.

use std::ffi::{c_int, c_uint};

use cudarc::driver::sys::{self, CUctx_flags, CUdevice_attribute};
use cudarc::driver::{DriverError, result};

use super::Version;

#[derive(Clone)]
pub struct Gpu {
    pub name: String,
    pub capability: Version,
    pub memory: u64,
    /// How many GPUs the machine has, including this one.
    pub count: usize,
}

pub fn is_present() -> bool {
    // SAFETY: it only tries to load NVIDIA's own library, as burn is about to.
    unsafe { sys::is_culib_present() }
}

/// The newest CUDA version whose code the driver runs. cudarc panics on a function that a driver
/// lacks, so those that we can do without are looked up by hand.
pub fn version() -> Option<Version> {
    let mut number = 0;
    // SAFETY: the signature is that of cuda.h, and the function needs no `cuInit`.
    let status = unsafe {
        sys::culib()
            .get::<unsafe extern "C" fn(*mut c_int) -> c_int>(b"cuDriverGetVersion\0")
            .ok()?(&mut number)
    };
    (status == 0).then_some(Version(number / 1000, number % 1000 / 10))
}

/// Has threads sleep while they wait for a GPU, since by default they spin.
pub fn sleep_while_waiting(gpus: usize) {
    type SetFlags = unsafe extern "C" fn(c_int, c_uint) -> c_int;
    // SAFETY: the signature is that of cuda.h.
    let Ok(set_flags) =
        (unsafe { sys::culib().get::<SetFlags>(b"cuDevicePrimaryCtxSetFlags_v2\0") })
    else {
        return;
    };
    for device in (0..gpus).filter_map(|index| result::device::get(index as c_int).ok()) {
        // SAFETY: the driver gave this handle. If the call fails, the default stays.
        unsafe { set_flags(device, CUctx_flags::CU_CTX_SCHED_BLOCKING_SYNC as c_uint) };
    }
}

impl Gpu {
    pub fn first() -> Result<Self, DriverError> {
        use CUdevice_attribute::{
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR as MAJOR,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR as MINOR,
        };
        result::init()?;
        let device = result::device::get(0)?;
        // SAFETY: the driver has just given this handle.
        let (major, minor, memory) = unsafe {
            let attribute = |which| result::device::get_attribute(device, which);
            (attribute(MAJOR)?, attribute(MINOR)?, result::device::total_mem(device)?)
        };
        Ok(Self {
            name: result::device::get_name(device)?,
            capability: Version(major, minor),
            memory: memory as u64,
            count: result::device::get_count()? as usize,
        })
    }
}
