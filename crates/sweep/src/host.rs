//! Running the user's host so that nothing it starts can outlive the sweep.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

/// A process group that is killed when this is dropped, or when this process dies in any way, SIGKILL included.
///
/// Its leader is a shell that waits for the end of a pipe, which only this process holds open.
pub struct Group(Child);

impl Group {
    pub fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    /// Runs a command in the group. `None` if it was still running after `timeout`, in which case the group is killed.
    pub fn run(&mut self, command: &mut Command, timeout: Option<Duration>) -> io::Result<Option<ExitStatus>> {
        let mut host = command.process_group(self.0.id() as i32).stdin(Stdio::null()).spawn()?;
        let Some(timeout) = timeout else { return host.wait().map(Some) };
        let id = host.id() as i32;
        let (done, ended) = crossbeam_channel::bounded(1);
        std::thread::scope(|scope| {
            scope.spawn(move || done.send(host.wait()));
            ended.recv_timeout(timeout).ok().transpose().inspect(|status| {
                if status.is_none() {
                    self.0.stdin = None;
                    // A host may have left for a group of its own, as `timeout` and `setsid` do.
                    // SAFETY: `kill` takes no pointer.
                    unsafe {
                        libc::kill(-id, libc::SIGKILL);
                        libc::kill(id, libc::SIGKILL);
                    }
                }
            })
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        _ = self.0.wait();
    }
}
