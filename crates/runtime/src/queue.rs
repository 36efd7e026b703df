//! Command queues.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use antidote::Mutex;
use bytemuck::Pod;

use crate::memory::{HostPointer, Memory};
use crate::scheduler::{Failures, Order, Owner, Sequence};
use crate::work::{Rows, Work};
use crate::{Args, Board, Buffer, Error, Event, Kernel, NdRange, Result};

/// Commands that run one after another. Those of different queues overlap, as kernels joined by channels must.
///
/// A command that fails does not stop the next. Its error goes to whoever waits for its [`Event`], or else to the
/// queue's next [`finish`](Self::finish), [`read`](Self::read) or [`write`](Self::write).
pub struct Queue {
    board: Board,
    index: usize,
    failures: Arc<Failures>,
}

impl Queue {
    /// Queues a kernel over a range of work-items.
    pub fn launch<const N: usize>(
        &self,
        kernel: &Kernel,
        range: impl Into<NdRange<N>>,
        args: impl Args,
    ) -> Result<Event> {
        let shape = range.into().shape(kernel.limits())?;
        let launch = kernel.bind(&self.board, &shape, args.arguments(&self.board)?.into_iter())?;
        self.submit_owned(Work::Launch(Arc::new(launch)), None)
    }

    /// Queues a kernel as a single work-item.
    pub fn task(&self, kernel: &Kernel, args: impl Args) -> Result<Event> {
        self.launch(kernel, 1, args)
    }

    /// Writes a whole buffer and waits for that.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) -> Result<()> {
        // The wait outlasts the transfer, so `data` needs no other owner.
        self.submit_owned(self.writing(buffer, data)?, None)?;
        self.finish()
    }

    /// Queues a write of a whole buffer.
    pub fn start_write<T: Pod + Send + Sync>(&self, buffer: &Buffer<T>, data: Vec<T>) -> Result<Event> {
        self.submit_owned(self.writing(buffer, &data)?, Some(Arc::new(data)))
    }

    /// Reads a whole buffer, once all earlier commands have ended.
    pub fn read<T: Pod + Send>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let reading = self.start_read(buffer)?;
        self.finish()?;
        reading.wait()
    }

    /// Queues a read of a whole buffer.
    pub fn start_read<T: Pod + Send>(&self, buffer: &Buffer<T>) -> Result<Reading<T>> {
        let from = buffer.memory_on(&self.board)?;
        let mut data = vec![T::zeroed(); buffer.len()];
        let (to, rows) = (HostPointer(data.as_mut_ptr().cast()), Rows::linear(0, 0, from.len()));
        let data = Arc::new(Mutex::new(data));
        Ok(Reading { event: self.submit_owned(Work::Read { from, to, rows }, Some(data.clone()))?, data })
    }

    /// Queues a copy between two buffers of the same length.
    pub fn copy<T: Pod>(&self, from: &Buffer<T>, to: &Buffer<T>) -> Result<Event> {
        let target = self.whole(to, from.len())?;
        let rows = Rows::linear(0, 0, target.len());
        self.submit_owned(Work::Copy { from: from.memory_on(&self.board)?, to: target, rows }, None)
    }

    /// Queues setting every element of a buffer.
    pub fn fill<T: Pod>(&self, buffer: &Buffer<T>, value: T) -> Result<Event> {
        let to = buffer.memory_on(&self.board)?;
        self.submit_owned(Work::Fill { range: 0..to.len(), to, pattern: bytemuck::bytes_of(&value).to_vec() }, None)
    }

    /// Holds later commands back until a command of another queue has ended. The new event fails if that one does.
    pub fn wait_for(&self, event: &Event) -> Result<Event> {
        // SAFETY: the work points to no memory.
        unsafe { self.submit(Work::Nothing, [event].into_iter(), Order::Barrier) }
    }

    /// Runs the board until every command of the queue has ended.
    pub fn finish(&self) -> Result<()> {
        self.wait_for_all();
        let unseen = self.take_failed().find(|event| !event.record.seen.load(Ordering::Relaxed));
        unseen.map_or(Ok(()), |event| event.wait().map(drop))
    }

    fn whole<T: Pod>(&self, buffer: &Buffer<T>, len: usize) -> Result<Memory> {
        if len != buffer.len() {
            let room = buffer.len();
            return Err(Error::Usage(format!("{len} elements do not fill a buffer of {room}; use `Buffer::slice`")));
        }
        buffer.memory_on(&self.board)
    }

    fn writing<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) -> Result<Work> {
        let (from, rows) = (HostPointer(data.as_ptr().cast_mut().cast()), Rows::linear(0, 0, size_of_val(data)));
        Ok(Work::Write { from, to: self.whole(buffer, data.len())?, rows })
    }

    fn submit_owned(&self, work: Work, owner: Option<Owner>) -> Result<Event> {
        self.add(work, owner, [].into_iter(), Order::Free)
    }

    fn add<'a>(
        &self,
        work: Work,
        owner: Option<Owner>,
        waits: impl Iterator<Item = &'a Event> + Clone,
        order: Order,
    ) -> Result<Event> {
        let (scheduler, board) = (self.board.scheduler(), self.board.index());
        if waits.clone().any(|event| !event.scheduler.is(scheduler)) {
            return Err(Error::Usage("the event belongs to another board".into()));
        }
        work.place(&self.board)?;
        let waits = waits.map(|event| &event.record);
        let record = scheduler.enter_board(board).add((board, self.index), work, owner, waits, order);
        Ok(scheduler.event(record))
    }
}

#[doc(hidden)]
impl Queue {
    pub fn new(board: &Board, out_of_order: bool) -> Self {
        let sequence = Sequence::new(out_of_order);
        let failures = sequence.failures.clone();
        Self { board: board.clone(), index: board.scheduler().enter().queues.insert(sequence), failures }
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Queues work that fails if one of `waits` does.
    ///
    /// # Safety
    /// The host memory that the work points to stays valid until the command has ended, and the work's ranges lie
    /// within its buffers.
    pub unsafe fn submit<'a>(
        &self,
        work: Work,
        waits: impl Iterator<Item = &'a Event> + Clone,
        order: Order,
    ) -> Result<Event> {
        self.add(work, None, waits, order)
    }

    pub fn wait_for_all(&self) {
        let frontier = self.board.scheduler().lock().queues[self.index].frontier();
        frontier.iter().for_each(|record| self.board.scheduler().wait(record));
    }

    /// The commands that have failed since the last call. For a C host, not those that only failed with another.
    pub fn take_failed(&self) -> impl Iterator<Item = Event> {
        std::mem::take(&mut *self.failures.lock()).into_iter().map(|record| self.board.scheduler().event(record))
    }

    /// Runs the board until the queue's commands have ended or nothing can move.
    pub fn settle(&self) {
        let frontier = self.board.scheduler().lock().queues[self.index].frontier();
        self.board.scheduler().settle(frontier);
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.board.scheduler().lock().queues.remove(self.index);
    }
}

/// A read that has been queued.
pub struct Reading<T> {
    event: Event,
    data: Arc<Mutex<Vec<T>>>,
}

impl<T> Reading<T> {
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Runs the board until the data has arrived.
    pub fn wait(self) -> Result<Vec<T>> {
        self.event.wait()?;
        Ok(std::mem::take(&mut *self.data.lock()))
    }
}
