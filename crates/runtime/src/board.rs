//! An open board: where programs, buffers and queues come from.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use aoclsim_aocx::{File, Image, MAX_IMAGE_BYTES};
use aoclsim_files::read_limited;
use aoclsim_mmd::rust::RustKernel;
use aoclsim_mmd::{Injection, Library, Mmd, SimBoard};
use aoclsim_settings::Settings;
use aoclsim_toolchain::{Built, MAX_SOURCE_BYTES, Options, Toolchain};
use aoclsim_trace::Trace;
use bytemuck::Pod;

use crate::heap::Placing;
use crate::link::Link;
use crate::scheduler::{Client, Driver, Scheduler};
use crate::{BoardOptions, Buffer, Error, Program, Queue, Result};

/// A simulated board or a real card. Clones share it, and it closes when they and its buffers and queues are gone.
#[derive(Clone)]
pub struct Board(Arc<Open>);

struct Open {
    scheduler: Scheduler,
    /// Among the scheduler's boards.
    index: usize,
    link: Arc<Link>,
    toolchain: Toolchain,
    /// The user named the model, so an image for another is a mistake.
    model_was_chosen: bool,
    kind: Kind,
}

/// What is known of the MMD beyond its ABI.
pub(crate) enum Kind {
    ForRust(Arc<SimBoard>),
    ForOpenCl(Arc<SimBoard>),
    Other,
}

impl Board {
    /// A new simulated board of the default model, for kernels written in Rust. See [`BoardOptions::for_rust`].
    pub fn for_rust() -> Result<Self> {
        BoardOptions::new().for_rust()
    }

    /// A new simulated board of the default model, for kernels in OpenCL C. See [`BoardOptions::for_opencl`].
    pub fn for_opencl() -> Result<Self> {
        BoardOptions::new().for_opencl()
    }

    /// Opens the board of this name, or else the first, of an MMD library: a real card's, or `libaoclsim_mmd.so`.
    ///
    /// # Safety
    /// The library's code is run, and it must implement `aocl_mmd.h`.
    pub unsafe fn from_library(path: impl AsRef<Path>, name: Option<&str>) -> Result<Self> {
        let path = path.as_ref();
        // SAFETY: the caller vouches for the library.
        let library = unsafe { Library::load(path) }?;
        let names = library.board_names()?;
        let name = name.or(names.first().map(String::as_str));
        let name = name.ok_or_else(|| Error::Board(format!("{} finds no board", path.display())))?;
        let settings = aoclsim_settings::get().map_err(|error| Error::Board(error.to_string()))?;
        Self::alone(Arc::new(library.open(name)?), settings, Kind::Other)
    }

    pub(crate) fn alone(mmd: Arc<dyn Mmd>, settings: &Settings, kind: Kind) -> Result<Self> {
        aoclsim_settings::init_logging();
        Self::open(&Scheduler::new(Client::Rust, settings), mmd, settings, kind)
    }

    fn open(scheduler: &Scheduler, mmd: Arc<dyn Mmd>, settings: &Settings, kind: Kind) -> Result<Self> {
        let link = Link::new(mmd)?;
        let driver = Driver::new(link.clone())?;
        let mut state = scheduler.lock();
        state.drivers.push(driver);
        let index = state.drivers.len() - 1;
        Ok(Self(Arc::new(Open {
            scheduler: scheduler.clone(),
            index,
            link,
            toolchain: Toolchain::new(settings),
            model_was_chosen: settings.board.is_some(),
            kind,
        })))
    }

    /// The name of the board's model, such as `p385a_sch_ax115`.
    pub fn model(&self) -> String {
        self.loaded().autodiscovery().board.clone()
    }

    /// Makes a program of Rust kernels and loads it, after the commands already queued.
    pub fn define(&self, kernels: impl IntoIterator<Item = RustKernel>) -> Result<Program> {
        let Kind::ForRust(board) = &self.0.kind else {
            return Err(Error::Usage("Rust kernels need a board from `for_rust`".into()));
        };
        let kernels: Vec<_> = kernels.into_iter().collect();
        self.when_idle(|driver| {
            board.program_rust(kernels.clone())?;
            let program = Program::from_rust(board.clone(), kernels, driver.registers.read_rom()?);
            driver.adopt(program.clone()).map(|()| program)
        })
    }

    /// Builds OpenCL C. `options` are those of `clBuildProgram` and of `aoc`, such as `-DN=8 -fp-relaxed`.
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        self.build_source(File::new("kernel.cl", source), &parse_options(options)?)
    }

    /// Builds a `.cl` file, as [`build`](Self::build) does.
    pub fn build_file(&self, path: impl AsRef<Path>, options: &str) -> Result<Program> {
        let path = path.as_ref();
        self.build_source(File::new(path.to_string_lossy(), read(path, MAX_SOURCE_BYTES)?), &parse_options(options)?)
    }

    /// Reads an `.aocx` image.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Program> {
        self.load(&read(path.as_ref(), MAX_IMAGE_BYTES)?)
    }

    /// Takes the bytes of an `.aocx` image.
    pub fn load(&self, image: &[u8]) -> Result<Program> {
        if self.0.link.simulation().is_none() {
            return self.offer(Program::from_package(image, &self.model())?);
        }
        self.load_image(Image::read(image).map_err(|error| Error::Image(error.to_string()))?)
    }

    /// The program that is on the board: at first none, or whatever another host left there.
    pub fn loaded(&self) -> Program {
        self.with_driver(|driver| driver.loaded.clone())
    }

    /// A buffer of `len` elements. As on hardware, it holds whatever was there before.
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        Buffer::new(self, len, Placing::default())
    }

    /// A buffer in a DDR bank, counted from 0. That matters in programs built with `-no-interleaving=default`.
    pub fn buffer_in_bank<T: Pod>(&self, len: usize, bank: usize) -> Result<Buffer<T>> {
        Buffer::new(self, len, Placing { bank: Some(bank), ..Placing::default() })
    }

    /// A buffer that holds a copy of `data`.
    pub fn buffer_from<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        let buffer = self.buffer(data.len())?;
        self.queue().write(&buffer, data).map(|()| buffer)
    }

    pub fn queue(&self) -> Queue {
        Queue::new(self, false)
    }

    /// The host's simulated clock.
    pub fn time_ns(&self) -> u64 {
        self.scheduler().lock().catch_up_clock()
    }

    /// All that the board has done so far: launches and their placement, transfers, interrupts and register accesses.
    pub fn trace(&self) -> Result<Trace> {
        Ok(self.simulated("a trace")?.trace()?)
    }

    /// Makes the next operation of its kind go wrong.
    pub fn inject(&self, fault: Injection) -> Result<()> {
        Ok(self.simulated("fault injection")?.inject(fault)?)
    }

    /// Calls `handler` on another thread for each ECC error, with whether it was corrected.
    pub fn on_ecc_error(&self, handler: impl Fn(bool) + Send + Sync + 'static) -> Result<()> {
        let mut state = self.scheduler().lock();
        self.scheduler().rouse_notifier(&mut state)?;
        let replaced = state.drivers[self.index()].on_ecc_error.replace(Arc::new(handler));
        drop((state, replaced));
        Ok(())
    }

    fn simulated(&self, what: &str) -> Result<&SimBoard> {
        match &self.0.kind {
            Kind::ForRust(board) | Kind::ForOpenCl(board) => Ok(board),
            Kind::Other => Err(Error::Usage(format!("{what} needs a board from `for_rust` or `for_opencl`"))),
        }
    }

    /// Loads the first program at once, as the vendor's runtime does, so that its autorun kernels start.
    fn offer(&self, program: Program) -> Result<Program> {
        self.with_driver(|driver| {
            driver.programs.add(&program);
            if driver.loaded.kernel_names().next().is_none() && !driver.is_busy() && !program.is(&driver.loaded) {
                driver.load(&program)?;
            }
            Ok(program)
        })
    }

    fn with_driver<T>(&self, action: impl FnOnce(&mut Driver) -> T) -> T {
        action(&mut self.scheduler().enter().drivers[self.index()])
    }

    /// Tries once more if the board's memory is full, after the queued commands: they may be all that holds some of it.
    pub(crate) fn with_room<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::OutOfMemory { .. }) => {
                self.scheduler().settle_all();
                allocate()
            }
            allocated => allocated,
        }
    }

    pub(crate) fn index(&self) -> usize {
        self.0.index
    }

    pub(crate) fn link(&self) -> &Arc<Link> {
        &self.0.link
    }
}

#[doc(hidden)]
impl Board {
    /// Adds a board to those that share `scheduler`.
    pub fn on_scheduler(scheduler: &Scheduler, mmd: Arc<dyn Mmd>, settings: &Settings) -> Result<Self> {
        Self::open(scheduler, mmd, settings, Kind::Other)
    }

    pub fn scheduler(&self) -> &Scheduler {
        &self.0.scheduler
    }

    pub fn mmd(&self) -> &Arc<dyn Mmd> {
        &self.0.link.mmd
    }

    pub fn toolchain(&self) -> &Toolchain {
        &self.0.toolchain
    }

    /// The bytes that buffers can have in each of the board's memories.
    pub fn capacities(&self) -> Vec<u64> {
        self.0.link.heap.lock().capacities()
    }

    /// What programs are built for.
    pub fn description(&self) -> Result<aoclsim_timing::Board> {
        match (&self.0.kind, self.0.link.simulation()) {
            (Kind::ForRust(_), _) => Err(Error::Usage("OpenCL C needs a board from `for_opencl`".into())),
            (_, Some(simulation)) => Ok(simulation.description()?),
            (_, None) => Err(Error::Usage("a real card runs only images from its vendor's compiler".into())),
        }
    }

    /// Becomes the known board of this name if it is unused and the user chose none. Otherwise nothing changes.
    pub fn try_to_become(&self, model: &str) -> Result<()> {
        let (link, is_already) = (&self.0.link, self.description()?.answers_to(model));
        self.with_driver(|driver| {
            let unused =
                !driver.is_busy() && !driver.programs.are_in_use(&driver.loaded) && link.heap.lock().taken().is_empty();
            match link.simulation().filter(|_| unused && !is_already).map(|simulation| simulation.select_board(model)) {
                Some(Ok(())) => driver.renew()?,
                Some(Err(refusal)) => tracing::debug!("{refusal}"),
                None => {}
            }
            Ok(())
        })
    }

    pub fn build_source(&self, source: File, options: &Options) -> Result<Program> {
        if let Some(model) = &options.board {
            self.try_to_become(model)?;
        }
        self.load_built(self.0.toolchain.build(source, options, &self.description()?)?)
    }

    pub fn load_built(&self, built: Built) -> Result<Program> {
        self.offer(Program::from_image(built.image, built.log)?)
    }

    pub fn load_image(&self, image: Image) -> Result<Program> {
        self.try_to_become(&image.recipe.board)?;
        let adapt = if self.0.model_was_chosen { Toolchain::adapt } else { Toolchain::adapt_to_default };
        let adapted = adapt(&self.0.toolchain, image, &self.description()?);
        let image = adapted.map_err(|error| Error::Image(error.to_string()))?;
        self.load_built(Built { image, log: String::new() })
    }

    /// Loads `program` now, after the commands already queued, unless it is loaded.
    pub fn program_now(&self, program: &Program) -> Result<()> {
        self.when_idle(|driver| if program.is(&driver.loaded) { Ok(()) } else { driver.load(program) })
    }

    /// Resets the kernels, after the commands already queued.
    pub fn reset_kernels(&self) -> Result<()> {
        self.when_idle(|driver| driver.registers.reset())
    }

    fn when_idle<T>(&self, action: impl FnOnce(&mut Driver) -> Result<T>) -> Result<T> {
        self.scheduler().settle_all();
        self.with_driver(|driver| match driver.is_busy() {
            true => Err(Error::Usage("the board's kernels are still running".into())),
            false => action(driver),
        })
    }
}

impl fmt::Debug for Board {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Board").field(&self.model()).finish()
    }
}

impl From<aoclsim_toolchain::Error> for Error {
    fn from(error: aoclsim_toolchain::Error) -> Self {
        match error {
            aoclsim_toolchain::Error::Build { log } => Self::Build { log },
            aoclsim_toolchain::Error::Options(error) => Self::Options(error.to_string()),
            aoclsim_toolchain::Error::NoCompiler(_) => Self::NoCompiler(error.to_string()),
            other => Self::Build { log: format!("error: {other}\n") },
        }
    }
}

fn parse_options(text: &str) -> Result<Options> {
    Options::parse(text).map_err(|error| Error::Options(error.to_string()))
}

fn read(path: &Path, limit: usize) -> Result<Vec<u8>> {
    read_limited(path, limit).map_err(|error| Error::File(format!("cannot read {}: {error}", path.display())))
}
