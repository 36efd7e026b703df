//! Programs: creating, building, compiling and linking.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use aoclsim_aocx::{File, Image, Stage};
use aoclsim_runtime::{self as runtime, Board};
use aoclsim_toolchain::{Built, Options};
use opencl_sys as cl;
use parking_lot::Mutex;

use crate::abi::{In, Opaque, Out};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, call, create, error, require};
use crate::handle::{Handle, Id, Object, object, publish};
use crate::info::{self, Reply};
use crate::platform;

/// What messages call a source that came as a string.
const SOURCE_NAME: &str = "program.cl";

type Notify = Option<extern "C" fn(Id<Program>, Opaque)>;

pub struct Program {
    handle: Handle,
    pub context: Arc<Context>,
    origin: Origin,
    pub targets: Vec<Target>,
    /// A program cannot be built again while it has kernels.
    pub kernels: AtomicUsize,
}
object!(Program, CL_INVALID_PROGRAM, "program");

enum Origin {
    Source(Vec<u8>),
    Binary,
    Link,
}

/// A program on one of its devices.
pub struct Target {
    pub device: Arc<Device>,
    pub board: Board,
    build: Mutex<Build>,
}

#[derive(Clone)]
struct Build {
    status: i32,
    /// `None` if the host gave a null pointer.
    options: Option<String>,
    log: String,
    binary: Option<Binary>,
}

#[derive(Clone)]
enum Binary {
    /// A compiled object or a library.
    Part(Arc<Image>),
    Executable(runtime::Program),
}

impl Binary {
    fn image(&self) -> Option<&Image> {
        match self {
            Self::Part(image) => Some(image),
            Self::Executable(program) => program.image(),
        }
    }

    /// With its build log.
    fn of(built: Built, board: &Board) -> Result<(Self, String)> {
        let log = built.log.clone();
        Ok(match built.image.stage {
            Stage::Executable => (Self::Executable(board.load_built(built)?), log),
            Stage::Object | Stage::Library => (Self::Part(Arc::new(built.image)), log),
        })
    }
}

impl Target {
    fn new(context: &Context, device: Arc<Device>, binary: Option<Binary>) -> Result<Self> {
        let build = Build { status: cl::CL_BUILD_NONE, options: None, log: String::new(), binary };
        Ok(Self { board: context.board_of(&device)?.clone(), device, build: Mutex::new(build) })
    }

    fn all(context: &Context) -> Result<Vec<Self>> {
        context.members.iter().map(|(device, _)| Self::new(context, device.clone(), None)).collect()
    }

    fn binary(&self) -> Option<Binary> {
        self.build.lock().binary.clone()
    }

    pub fn executable(&self) -> Option<runtime::Program> {
        match self.binary()? {
            Binary::Executable(program) => Some(program),
            Binary::Part(_) => None,
        }
    }

    fn link(&self, parts: &[Image], options: &Options) -> Result<(Binary, String)> {
        let built = self.board.toolchain().link(parts, options, &self.board.description()?);
        Binary::of(built.map_err(runtime::Error::from)?, &self.board)
    }
}

/// One of the three calls that build, with the codes that the specification gives it.
struct Step {
    bad_options: fn(&str) -> Error,
    failure: fn(&str) -> Error,
}

const BUILD: Step = Step {
    bad_options: |reason| error!(CL_INVALID_BUILD_OPTIONS, "{reason}"),
    failure: |log| error!(CL_BUILD_PROGRAM_FAILURE, "{log}"),
};
const COMPILE: Step = Step {
    bad_options: |reason| error!(CL_INVALID_COMPILER_OPTIONS, "{reason}"),
    failure: |log| error!(CL_COMPILE_PROGRAM_FAILURE, "{log}"),
};
const LINK: Step = Step {
    bad_options: |reason| error!(CL_INVALID_LINKER_OPTIONS, "{reason}"),
    failure: |log| error!(CL_LINK_PROGRAM_FAILURE, "{log}"),
};

impl Step {
    fn parse(&self, options: &str) -> Result<Options> {
        Options::parse(options).map_err(|cause| (self.bad_options)(&cause.to_string()))
    }
}

/// Frameworks swallow build logs, so errors also go to stderr.
fn show_failure(log: &str) {
    if !platform::get().settings.quiet_builds {
        _ = writeln!(std::io::stderr(), "aoclsim: the OpenCL program did not build:\n{}", log.trim_end());
    }
}

impl Program {
    fn publish(context: Arc<Context>, origin: Origin, targets: Vec<Target>) -> Arc<Self> {
        publish(|handle| Self { handle, context, origin, targets, kernels: AtomicUsize::new(0) })
    }

    fn target(&self, device: &Device) -> Result<&Target> {
        let target = self.targets.iter().find(|target| target.device.is(device));
        target.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    fn source(&self) -> Result<&[u8]> {
        match &self.origin {
            Origin::Source(source) => Ok(source),
            _ => Err(error!(CL_INVALID_OPERATION, "the program was not created from source")),
        }
    }

    /// The specification asks for an option before it tells of a source's arguments. As in PoCL, a host that gives no
    /// options at all is told too, and the vendor's images always tell.
    pub fn tells_of_arguments(&self) -> bool {
        let asked = |target: &Target| {
            target.build.lock().options.as_ref().is_none_or(|text| text.contains("-cl-kernel-arg-info"))
        };
        self.source().is_err() || self.targets.iter().any(asked)
    }

    pub fn any_executable(&self) -> Result<runtime::Program> {
        let executable = self.targets.iter().find_map(Target::executable);
        executable.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built"))
    }

    /// Runs `make` for each of `devices`, or for all if there are none, and records what came of it.
    fn build(
        &self,
        step: &Step,
        devices: &[Arc<Device>],
        options: Option<&str>,
        make: impl Fn(&Target) -> Result<(Binary, String)>,
    ) -> Result {
        let mut targets = devices.iter().map(|device| self.target(device)).collect::<Result<Vec<_>>>()?;
        if targets.is_empty() {
            targets.extend(&self.targets);
        }
        require!(
            self.kernels.load(Ordering::Relaxed) == 0,
            CL_INVALID_OPERATION,
            "the program has kernels; release them first"
        );
        // However long a build takes, this thread is not waiting for the board.
        self.context.scheduler().note_activity();
        for target in targets {
            let status = std::mem::replace(&mut target.build.lock().status, cl::CL_BUILD_IN_PROGRESS);
            require!(status != cl::CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "the program is already being built");
            let made = make(target);
            let mut build = target.build.lock();
            build.options = options.map(str::to_owned);
            match made {
                Ok((binary, log)) => {
                    (build.status, build.log, build.binary) = (cl::CL_BUILD_SUCCESS, log, Some(binary))
                }
                Err(cause) => {
                    show_failure(&cause.reason);
                    (build.status, build.log) = (cl::CL_BUILD_ERROR, cause.reason.clone());
                    build.binary.take_if(|_| !matches!(self.origin, Origin::Binary));
                    return Err(if cause.code == cl::CL_BUILD_PROGRAM_FAILURE {
                        (step.failure)(&cause.reason)
                    } else {
                        cause
                    });
                }
            }
        }
        Ok(())
    }
}

/// The arguments that the three calls have in common.
fn build_devices(count: u32, devices: &In<Id<Device>>, notify: Notify, user_data: Opaque) -> Result<Vec<Arc<Device>>> {
    require!(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE, "there is user data but no callback");
    let devices =
        devices.optional(count).ok_or_else(|| error!(CL_INVALID_VALUE, "the devices and their count disagree"))?;
    devices.iter().map(|device| device.get()).collect()
}

/// Calls the host's callback if the build was attempted.
fn conclude(outcome: Result, program: Id<Program>, notify: Notify, user_data: Opaque) -> Result {
    let failures = [cl::CL_BUILD_PROGRAM_FAILURE, cl::CL_COMPILE_PROGRAM_FAILURE, cl::CL_LINK_PROGRAM_FAILURE];
    if let Some(notify) = notify.filter(|_| outcome.as_ref().err().is_none_or(|error| failures.contains(&error.code))) {
        notify(program, user_data);
    }
    outcome
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithSource(
    context: Id<Context>,
    count: u32,
    strings: In<In<u8>>,
    lengths: In<usize>,
    code: Out<i32>,
) -> Id<Program> {
    create("clCreateProgramWithSource", code, || {
        let context = context.get()?;
        let mut source = Vec::new();
        for (index, string) in strings.required(count, "strings")?.iter().enumerate() {
            let bytes = match lengths.get(count as usize).map_or(0, |lengths| lengths[index]) {
                0 => string.bytes(),
                // Hosts often count the terminator, or the whole of a buffer that they read a file into.
                length => string.get(length).and_then(|bytes| bytes.split(|&byte| byte == 0).next()),
            };
            source.extend(bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "string {index} is null"))?);
        }
        let targets = Target::all(&context)?;
        Ok(Program::publish(context, Origin::Source(source), targets).id())
    })
}

fn read_binary(context: &Context, board: &Board, bytes: &[u8]) -> Result<Binary> {
    let loaded = board.loaded();
    if context.keeps_programmed && loaded.kernel_names().next().is_some() {
        return Ok(Binary::Executable(loaded));
    }
    let image = Image::read(bytes).map_err(|cause| error!(CL_INVALID_BINARY, "{cause}"))?;
    match image.stage {
        Stage::Executable => Ok(Binary::Executable(board.load_image(image)?)),
        Stage::Object | Stage::Library => Ok(Binary::Part(Arc::new(image))),
    }
}

pub fn from_binaries(
    context: Id<Context>,
    count: u32,
    devices: &In<Id<Device>>,
    lengths: &In<usize>,
    binaries: &In<In<u8>>,
    statuses: &Out<i32>,
) -> Result<Id<Program>> {
    let context = context.get()?;
    let target = |device: &Id<Device>| Target::new(&context, device.get()?, None);
    let targets = devices.required(count, "devices")?.iter().map(target).collect::<Result<Vec<_>>>()?;
    let binaries = binaries.required(count, "binaries")?.iter().zip(lengths.required(count, "lengths")?);
    let read = |(target, (bytes, &length)): (&Target, (&In<u8>, &usize))| {
        let bytes = bytes.get(length).filter(|bytes| !bytes.is_empty());
        let bytes = bytes.ok_or_else(|| error!(CL_INVALID_VALUE, "a binary is null or empty"))?;
        let binary = read_binary(&context, &target.board, bytes).inspect_err(|cause| {
            tracing::error!("{}", cause.reason);
            context.notify(&cause.reason);
        })?;
        target.build.lock().binary = Some(binary);
        Ok(())
    };
    let outcomes: Vec<Result> = targets.iter().zip(binaries).map(read).collect();
    let status = |outcome: &Result| outcome.as_ref().map_or_else(|error| error.code, |()| cl::CL_SUCCESS);
    statuses.fill(count as usize, outcomes.iter().map(status));
    outcomes.into_iter().collect::<Result>()?;
    Ok(Program::publish(context, Origin::Binary, targets).id())
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateProgramWithBinary(
    context: Id<Context>,
    count: u32,
    devices: In<Id<Device>>,
    lengths: In<usize>,
    binaries: In<In<u8>>,
    statuses: Out<i32>,
    code: Out<i32>,
) -> Id<Program> {
    create("clCreateProgramWithBinary", code, || {
        from_binaries(context, count, &devices, &lengths, &binaries, &statuses)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clBuildProgram(
    id: Id<Program>,
    count: u32,
    devices: In<Id<Device>>,
    options: In<u8>,
    notify: Notify,
    user_data: Opaque,
) -> i32 {
    call("clBuildProgram", || {
        let (program, given) = (id.get()?, options.text());
        let options = given.as_deref().unwrap_or_default();
        let devices = build_devices(count, &devices, notify, user_data)?;
        require!(!matches!(program.origin, Origin::Link), CL_INVALID_OPERATION, "the program came from clLinkProgram");
        let built =
            program.build(&BUILD, &devices, given.as_deref(), |target| match (&program.origin, target.binary()) {
                (Origin::Source(source), _) => {
                    let built =
                        target.board.build_source(File::new(SOURCE_NAME, &source[..]), &BUILD.parse(options)?)?;
                    let log = built.log().to_owned();
                    Ok((Binary::Executable(built), log))
                }
                (_, Some(Binary::Part(image))) => target.link(std::slice::from_ref(&image), &BUILD.parse(options)?),
                // As under the vendor's runtime, options mean nothing to a finished image.
                (_, Some(executable)) => Ok((executable, String::new())),
                (_, None) => Err(error!(CL_INVALID_BINARY, "the program has no binary for the device")),
            });
        conclude(built, id, notify, user_data)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCompileProgram(
    id: Id<Program>,
    count: u32,
    devices: In<Id<Device>>,
    options: In<u8>,
    header_count: u32,
    headers: In<Id<Program>>,
    header_names: In<In<u8>>,
    notify: Notify,
    user_data: Opaque,
) -> i32 {
    call("clCompileProgram", || {
        let (program, given) = (id.get()?, options.text());
        let options = given.as_deref().unwrap_or_default();
        let devices = build_devices(count, &devices, notify, user_data)?;
        let headers = headers.optional(header_count).zip(header_names.optional(header_count));
        let (headers, names) =
            headers.ok_or_else(|| error!(CL_INVALID_VALUE, "the headers, their names and their count disagree"))?;
        let mut files: Vec<File> = Vec::new();
        for (header, name) in headers.iter().zip(names) {
            let name = name.text().ok_or_else(|| error!(CL_INVALID_VALUE, "a header's name is null"))?;
            // Of two headers with one name, the first counts.
            if files.iter().all(|file| file.path != name) {
                files.push(File::new(name, header.get()?.source()?));
            }
        }
        let source = File::new(SOURCE_NAME, program.source()?);
        let compiled = program.build(&COMPILE, &devices, given.as_deref(), |Target { board, .. }| {
            let built = board.toolchain().compile(
                source.clone(),
                files.clone(),
                &COMPILE.parse(options)?,
                &board.description()?,
            );
            Binary::of(built.map_err(runtime::Error::from)?, board)
        });
        conclude(compiled, id, notify, user_data)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clLinkProgram(
    context: Id<Context>,
    count: u32,
    devices: In<Id<Device>>,
    options: In<u8>,
    input_count: u32,
    inputs: In<Id<Program>>,
    notify: Notify,
    user_data: Opaque,
    code: Out<i32>,
) -> Id<Program> {
    // A link that fails still returns its program, which holds the log.
    let mut linked = Id::default();
    code.set(call("clLinkProgram", || {
        let (context, text) = (context.get()?, options.text().unwrap_or_default());
        let mut devices = build_devices(count, &devices, notify, user_data)?;
        let inputs =
            inputs.required(input_count, "programs")?.iter().map(|input| input.get()).collect::<Result<Vec<_>>>()?;
        let options = LINK.parse(&text).inspect_err(|cause| show_failure(&cause.reason))?;
        if devices.is_empty() {
            devices.extend(context.members.iter().map(|(device, _)| device.clone()));
        }
        let targets =
            devices.iter().map(|device| Target::new(&context, device.clone(), None)).collect::<Result<_>>()?;
        let parts = |device: &Device| -> Vec<Image> {
            let binaries = inputs.iter().filter_map(|input| input.target(device).ok()?.binary());
            binaries
                .filter_map(|binary| if let Binary::Part(image) = binary { Some((*image).clone()) } else { None })
                .collect()
        };
        devices.retain(|device| !parts(device).is_empty());
        let complete = !devices.is_empty() && devices.iter().all(|device| parts(device).len() == inputs.len());
        require!(complete, CL_INVALID_OPERATION, "every input must be a compiled object or a library");

        let program = Program::publish(context, Origin::Link, targets);
        linked = program.id();
        let outcome =
            program.build(&LINK, &devices, Some(&text), |target| target.link(&parts(&target.device), &options));
        conclude(outcome, linked, notify, user_data)
    }));
    linked
}

#[unsafe(no_mangle)]
pub extern "C" fn clRetainProgram(program: Id<Program>) -> i32 {
    call("clRetainProgram", || program.retain())
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseProgram(program: Id<Program>) -> i32 {
    call("clReleaseProgram", || program.release().map(drop))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramInfo(
    program: Id<Program>,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> i32 {
    call("clGetProgramInfo", || {
        let (program, reply) = (program.get()?, Reply { capacity, value, size });
        let aocx =
            |target: &Target| target.binary().as_ref().and_then(Binary::image).map(Image::to_aocx).unwrap_or_default();
        match name {
            cl::CL_PROGRAM_REFERENCE_COUNT => reply.value(program.handle.references()),
            cl::CL_PROGRAM_CONTEXT => reply.id(program.context.id()),
            cl::CL_PROGRAM_NUM_DEVICES => reply.value(program.targets.len() as u32),
            cl::CL_PROGRAM_DEVICES => reply.ids(program.targets.iter().map(|target| target.device.id())),
            cl::CL_PROGRAM_SOURCE => reply.text(program.source().unwrap_or_default()),
            cl::CL_PROGRAM_BINARY_SIZES => {
                reply.list(&program.targets.iter().map(|target| aocx(target).len()).collect::<Vec<_>>())
            }
            cl::CL_PROGRAM_BINARIES => {
                reply.announce(program.targets.len() * size_of::<Out<u8>>())?;
                let places = reply.value.as_input::<Out<u8>>();
                for (place, target) in
                    places.get(program.targets.len()).unwrap_or_default().iter().zip(&program.targets)
                {
                    // The host has made the room that CL_PROGRAM_BINARY_SIZES told it to.
                    place.fill(usize::MAX, aocx(target));
                }
                Ok(())
            }
            cl::CL_PROGRAM_NUM_KERNELS => reply.value(program.any_executable()?.kernel_names().count()),
            cl::CL_PROGRAM_KERNEL_NAMES => {
                reply.text(program.any_executable()?.kernel_names().collect::<Vec<_>>().join(";"))
            }
            _ => Err(info::unknown(name)),
        }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetProgramBuildInfo(
    program: Id<Program>,
    device: Id<Device>,
    name: u32,
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> i32 {
    call("clGetProgramBuildInfo", || {
        let build = program.get()?.target(&*device.get()?)?.build.lock().clone();
        let reply = Reply { capacity, value, size };
        match name {
            cl::CL_PROGRAM_BUILD_STATUS => reply.value(build.status),
            cl::CL_PROGRAM_BUILD_OPTIONS => reply.text(build.options.unwrap_or_default()),
            cl::CL_PROGRAM_BUILD_LOG => reply.text(build.log),
            cl::CL_PROGRAM_BINARY_TYPE => reply.value(match build.binary {
                None => cl::CL_PROGRAM_BINARY_TYPE_NONE,
                Some(Binary::Part(image)) if image.stage == Stage::Library => cl::CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(Binary::Part(_)) => cl::CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(Binary::Executable(_)) => cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            _ => Err(info::unknown(name)),
        }
    })
}
