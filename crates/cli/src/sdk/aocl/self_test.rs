//! A small host that takes the road of any other: the system's loader, our ICD, the compiler and the board.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use libloading::Library;

type Handle = *mut c_void;

const ITEMS: usize = 4096;
const SOURCE: &CStr =
    c"kernel void scramble(global uint *x) { uint i = get_global_id(0); x[i] = x[i] * 2654435761u + i; }";

const CL_DEVICE_TYPE_ALL: u64 = 0xffff_ffff;
const CL_QUEUE_PROFILING_ENABLE: u64 = 1 << 1;
const CL_MEM_COPY_HOST_PTR: u64 = 1 << 5;
const CL_PROFILING_COMMAND_START: u32 = 0x1282;
const CL_PROFILING_COMMAND_END: u32 = 0x1283;

pub struct OpenCl(Library);

impl OpenCl {
    pub fn load() -> Result<Self, String> {
        // SAFETY: the loader's initialisers ask nothing of us.
        unsafe { Library::new("libOpenCL.so.1") }.map(Self).map_err(|error| error.to_string())
    }

    /// Its objects are left to the end of the process, which is near.
    pub fn test_device(&self, index: usize) -> Result<String, String> {
        let check = |name: &str, code: i32| if code == 0 { Ok(()) } else { Err(format!("{name} returned {code}")) };
        macro_rules! invoke {
            ($name:ident($($arg:expr => $type:ty),*) -> $result:ty) => {
                // SAFETY: each use below has the signature of the specification, and passes live handles and
                // pointers to as many bytes as it says.
                unsafe {
                    let function = self.0.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes());
                    function.map_err(|error| error.to_string())?($($arg),*)
                }
            };
        }
        macro_rules! call {
            ($name:ident($($args:tt)*)) => { check(stringify!($name), invoke!($name($($args)*) -> i32))? };
        }
        macro_rules! create {
            ($name:ident($($args:tt)*)) => {{
                let mut code = 0;
                let handle = invoke!($name($($args)*, &mut code => *mut i32) -> Handle);
                check(stringify!($name), code).map(|()| handle)?
            }};
        }

        let input: Vec<u32> = (0..ITEMS as u32).map(|i| i.rotate_left(7) ^ 0x5bd1_e995).collect();
        let mut output = vec![0_u32; ITEMS];
        let bytes = size_of_val(input.as_slice());
        let (mut platform, mut devices, mut event) = (null_mut(), vec![null_mut(); index + 1], null_mut());
        call!(clGetPlatformIDs(1 => u32, &mut platform => *mut Handle, null_mut() => *mut u32));
        call!(clGetDeviceIDs(platform => Handle, CL_DEVICE_TYPE_ALL => u64, devices.len() as u32 => u32,
            devices.as_mut_ptr() => *mut Handle, null_mut() => *mut u32));
        let device = devices[index];
        let context = create!(clCreateContext(null() => *const isize, 1 => u32, &device => *const Handle,
            null_mut() => Handle, null_mut() => Handle));
        let queue =
            create!(clCreateCommandQueue(context => Handle, device => Handle, CL_QUEUE_PROFILING_ENABLE => u64));
        let program = create!(clCreateProgramWithSource(context => Handle, 1 => u32,
            &SOURCE.as_ptr() => *const *const c_char, null() => *const usize));
        call!(clBuildProgram(program => Handle, 0 => u32, null() => *const Handle, null() => *const c_char,
            null_mut() => Handle, null_mut() => Handle));
        let kernel = create!(clCreateKernel(program => Handle, c"scramble".as_ptr() => *const c_char));
        let buffer = create!(clCreateBuffer(context => Handle, CL_MEM_COPY_HOST_PTR => u64, bytes => usize,
            input.as_ptr() => *const u32));
        call!(clSetKernelArg(kernel => Handle, 0 => u32, size_of::<Handle>() => usize, &buffer => *const Handle));
        call!(clEnqueueNDRangeKernel(queue => Handle, kernel => Handle, 1 => u32, null() => *const usize,
            &ITEMS => *const usize, null() => *const usize, 0 => u32, null() => *const Handle, &mut event => *mut Handle));
        call!(clEnqueueReadBuffer(queue => Handle, buffer => Handle, 1 => u32, 0 => usize, bytes => usize,
            output.as_mut_ptr() => *mut u32, 0 => u32, null() => *const Handle, null_mut() => *mut Handle));
        let mut times = [0_u64; 2];
        for (time, name) in times.iter_mut().zip([CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]) {
            call!(clGetEventProfilingInfo(event => Handle, name => u32, 8 => usize, time => *mut u64, null_mut() => *mut usize));
        }

        let expected = input.iter().zip(0..).map(|(x, i)| x.wrapping_mul(2_654_435_761).wrapping_add(i));
        match expected.zip(output).position(|(expected, found)| expected != found) {
            Some(item) => Err(format!("work-item {item} gave a wrong result")),
            None => Ok(format!("{ITEMS} right results in {} simulated ns", times[1].saturating_sub(times[0]))),
        }
    }
}
