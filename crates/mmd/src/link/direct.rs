//! The link to a device in the host's own process. Commands are carried out on the thread that sends them.

use std::sync::{Arc, OnceLock};

use antidote::Mutex;
use aoclsim_device::SharedMemory;
use aoclsim_trace::Writer;

use super::server::{Server, Surroundings};
use super::{Command, Endpoint, Reply};

pub(crate) struct DirectLink(Mutex<(Server, Option<Reply>)>);

impl DirectLink {
    pub fn new(memory: Arc<SharedMemory>, trace: Option<Writer>, board: u32) -> Self {
        let surroundings = Surroundings { memory, trace: Ok(trace), arena: None, end: OnceLock::new() };
        Self(Mutex::new((Server::new(Arc::new(surroundings), board), None)))
    }
}

impl Endpoint for DirectLink {
    fn send(&self, host_ns: u64, command: Command) {
        let (server, owed) = &mut *self.0.lock();
        if let Some(reply) = server.execute(host_ns, command) {
            server.flush();
            *owed = Some(reply);
        }
    }

    fn receive(&self) -> Result<Reply, String> {
        Ok(self.0.lock().1.take().expect("a request was sent"))
    }

    /// No kernel is running between two commands.
    fn hurry(&self) {}
}

impl Drop for DirectLink {
    fn drop(&mut self) {
        let (server, _) = self.0.get_mut();
        server.shut_down();
        server.surroundings().finish_trace();
    }
}
