//! The host's side of the board process: starting it, talking to it, and seeing it out.

use std::ffi::OsString;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command as Program};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use aoclsim_device::{Mapping, SharedMemory};
use aoclsim_settings::{Component, RELEASE};
use parking_lot::Mutex;

use super::ring::{Peer, Receiver, Ring, Sender};
use super::{Command, Endpoint, Reply, layout};
use crate::rack::Tracing;

/// One process runs all the boards of a rack, so that they can share a trace.
///
/// Its standard input is a socket, by which each side learns of the other's end, and the host rings for attention. The shared
/// memory arrives as its standard output.
pub(crate) struct BoardProcess {
    child: Mutex<Child>,
    socket: UnixStream,
    control: Arc<Mapping>,
}

impl BoardProcess {
    pub fn spawn(memory: &SharedMemory, boards: u32, restarts: u64, tracing: &Tracing) -> Result<Self, String> {
        let path = Component::Board.find().map_err(|error| error.to_string())?;
        let spawn = || -> io::Result<Self> {
            let (offset, bytes) = (layout::control(restarts), u64::from(boards) * layout::CONTROL_BYTES);
            memory.discard(offset, bytes);
            let control = Arc::new(memory.map(offset, bytes)?);
            let (socket, theirs) = UnixStream::pair()?;
            // A copy is never 0, 1 or 2, which a host that has closed them may yet print to.
            let socket = socket.try_clone()?;
            let tracing: Vec<OsString> = match tracing {
                Tracing::Off => vec![],
                Tracing::InMemory => vec!["record".into()],
                Tracing::File(path) => vec!["trace".into(), path.into()],
            };
            let child = Program::new(&path)
                .args([RELEASE, &boards.to_string(), &offset.to_string()])
                .args(tracing)
                // What is preloaded into the host, such as a simulated clock or a sanitizer, is not meant for us.
                .env_remove("LD_PRELOAD")
                .stdin(OwnedFd::from(theirs))
                .stdout(memory.as_fd().try_clone_to_owned()?)
                .spawn()?;
            Ok(Self { child: Mutex::new(child), socket, control })
        };
        spawn().map_err(|error| format!("cannot start {}: {error}", path.display()))
    }

    pub fn connect(self: &Arc<Self>, board: u32) -> Arc<dyn Endpoint> {
        let (commands, replies) = Ring::pair(&self.control, board);
        Arc::new(ProcessLink {
            process: self.clone(),
            sender: Mutex::new(Sender::new(commands.clone())),
            receiver: Mutex::new(Receiver::new(replies)),
            commands,
        })
    }

    pub fn has_ended(&self) -> bool {
        let mut socket = libc::pollfd { fd: self.socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: one valid entry is passed.
        unsafe { libc::poll(&mut socket, 1, 0) > 0 }
    }

    /// Tells the process to finish its trace and exit, and waits until it has. It limits its own time for that.
    pub fn shut_down(&self) {
        _ = self.socket.shutdown(Shutdown::Write);
        // The socket tells of the end even to a host that reaps children itself.
        _ = (&self.socket).read_to_end(&mut Vec::new());
        _ = self.child.lock().wait();
    }

    /// Makes sure of the process's end, and says what it was.
    fn epitaph(&self) -> String {
        let mut child = self.child.lock();
        if !self.has_ended() {
            _ = child.kill();
            _ = child.wait();
            return "the board process sent a damaged reply".to_owned();
        }
        match child.wait().map(|status| (status.signal(), status.code())) {
            Ok((Some(libc::SIGKILL), _)) => "the board process was killed, perhaps for lack of memory".to_owned(),
            Ok((Some(signal), _)) => format!("the board process was ended by signal {signal}"),
            Ok((_, Some(code))) => format!("the board process exited with status {code}"),
            _ => "the board process has ended".to_owned(),
        }
    }
}

impl Drop for BoardProcess {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl Peer for BoardProcess {
    const NAP: Option<Duration> = Some(Duration::from_millis(50));

    fn is_gone(&self) -> bool {
        self.has_ended()
    }
}

struct ProcessLink {
    process: Arc<BoardProcess>,
    sender: Mutex<Sender>,
    receiver: Mutex<Receiver>,
    commands: Ring,
}

impl Endpoint for ProcessLink {
    fn send(&self, host_ns: u64, command: Command) {
        _ = self.sender.lock().send(&(host_ns, command), &*self.process);
    }

    fn receive(&self) -> Result<Reply, String> {
        self.receiver.lock().receive(&*self.process).map_err(|_| self.process.epitaph())
    }

    fn hurry(&self) {
        self.commands.hurries().fetch_add(1, Ordering::SeqCst);
        // SAFETY: one byte of a valid buffer is sent. The flag keeps a dead peer from raising SIGPIPE in the host.
        unsafe { libc::send(self.process.socket.as_raw_fd(), [0_u8].as_ptr().cast(), 1, libc::MSG_NOSIGNAL) };
    }
}
