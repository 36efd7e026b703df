//! Memory that two processes can share, committed only where it is touched.

use std::io;
use std::ops::Range;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::NonNull;

/// The size and alignment of a huge page.
pub const HUGE_PAGE: u64 = 2 << 20;

/// Enough that no 32-bit index of a 16-byte element reaches past a guard.
const GUARD_BYTES: usize = 64 << 30;

/// Linux 6.1's request to back a range with huge pages now, whatever the system's policy.
const MADV_COLLAPSE: libc::c_int = 25;

/// A sparse anonymous file.
#[derive(Debug)]
pub struct SharedMemory(OwnedFd);

impl SharedMemory {
    pub fn create(bytes: u64) -> io::Result<Self> {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is a valid place for the answer.
        if unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0 && limit.rlim_cur < bytes {
            // Growing the file would raise SIGXFSZ.
            return Err(io::Error::other("the limit on file size covers shared memory too; lift it with `ulimit -f`"));
        }
        // SAFETY: the name is a C string.
        let fd = unsafe { libc::memfd_create(c"aoclsim-ddr".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { std::fs::File::from_raw_fd(fd) };
        file.set_len(bytes)?;
        // A copy is never 0, 1 or 2, where a host that has closed those would print into its board's memory.
        Ok(Self(file.try_clone()?.into()))
    }

    /// Maps a part of the file, aligned for huge pages.
    pub fn map(&self, offset: u64, bytes: u64) -> io::Result<Mapping> {
        self.map_between(offset, bytes, 0)
    }

    /// Maps a part of the file between guards that fault on any access. They shrink if address space is rationed.
    pub fn map_guarded(&self, offset: u64, bytes: u64) -> io::Result<Mapping> {
        self.map_between(offset, bytes, GUARD_BYTES).or_else(|_| self.map_between(offset, bytes, 16 << 20))
    }

    /// Maps a part of the file at an address that must be free.
    pub fn map_at(&self, offset: u64, bytes: u64, address: u64) -> io::Result<Mapping> {
        let reservation = Mapping::reserve(Some(address as usize), bytes as usize)?;
        self.fill(reservation, address as usize, offset, bytes)
    }

    fn map_between(&self, offset: u64, bytes: u64, guard: usize) -> io::Result<Mapping> {
        let reservation = Mapping::reserve(None, bytes as usize + 2 * guard + HUGE_PAGE as usize)?;
        let start = (reservation.reserved.start + guard).next_multiple_of(HUGE_PAGE as usize);
        self.fill(reservation, start, offset, bytes)
    }

    fn fill(&self, mut mapping: Mapping, start: usize, offset: u64, bytes: u64) -> io::Result<Mapping> {
        let flags = libc::MAP_SHARED | libc::MAP_FIXED | libc::MAP_NORESERVE;
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the range lies in the reservation, which nothing else uses.
        let mapped =
            unsafe { libc::mmap(start as _, bytes as usize, access, flags, self.0.as_raw_fd(), offset as i64) };
        if mapped == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        // A core dump would otherwise commit and write every page.
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(mapped, bytes as usize, libc::MADV_DONTDUMP) };
        mapping.start = start;
        mapping.bytes = bytes;
        Ok(mapping)
    }

    /// Gives a part's pages back to the system. It then reads as zeros.
    pub fn discard(&self, offset: u64, bytes: u64) {
        let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
        // SAFETY: the descriptor is open, and mappings of the part stay valid.
        unsafe { libc::fallocate(self.0.as_raw_fd(), mode, offset as i64, bytes as i64) };
    }
}

impl From<OwnedFd> for SharedMemory {
    fn from(fd: OwnedFd) -> Self {
        Self(fd)
    }
}

impl AsFd for SharedMemory {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A view of [`SharedMemory`]. It hands out only pointers, since others may write to it at any time.
#[derive(Debug)]
pub struct Mapping {
    reserved: Range<usize>,
    start: usize,
    bytes: u64,
}

impl Mapping {
    fn reserve(address: Option<usize>, bytes: usize) -> io::Result<Self> {
        let fixed = address.map_or(0, |_| libc::MAP_FIXED_NOREPLACE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | fixed;
        // SAFETY: without MAP_FIXED, no existing mapping is touched.
        let start = unsafe { libc::mmap(address.unwrap_or(0) as _, bytes, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let start = start as usize;
        let reservation = Self { reserved: start..start + bytes, start, bytes: 0 };
        // Kernels before 4.17 take the address as a hint.
        if address.is_some_and(|address| address != start) {
            return Err(io::ErrorKind::AddrInUse.into());
        }
        Ok(reservation)
    }

    pub fn start(&self) -> NonNull<u8> {
        NonNull::new(self.start as *mut u8).expect("nothing is mapped at address 0")
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The start of a range, if all of it is mapped.
    pub fn range(&self, offset: u64, bytes: u64) -> Option<NonNull<u8>> {
        (offset.checked_add(bytes)? <= self.bytes).then(|| NonNull::new((self.start + offset as usize) as *mut u8))?
    }

    /// Commits the whole huge pages within a range. They cost a tenth of the faults of small pages, in every process
    /// that maps them. Does nothing where the system cannot.
    pub fn commit_huge(&self, offset: u64, bytes: u64) {
        let first = offset.next_multiple_of(HUGE_PAGE);
        let end = offset.saturating_add(bytes).min(self.bytes) / HUGE_PAGE * HUGE_PAGE;
        for page in (first..end).step_by(HUGE_PAGE as usize) {
            let page = (self.start + page as usize) as *mut u8;
            // SAFETY: the page is mapped, and neither step changes its contents. An empty one cannot be collapsed.
            let collapsed = unsafe {
                page.read_volatile();
                libc::madvise(page.cast(), HUGE_PAGE as usize, MADV_COLLAPSE) == 0
            };
            if !collapsed && io::Error::last_os_error().raw_os_error() != Some(libc::EAGAIN) {
                return;
            }
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the reservation is this value's own.
        unsafe { libc::munmap(self.reserved.start as _, self.reserved.len()) };
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    fn committed(memory: &SharedMemory) -> u64 {
        std::fs::File::from(memory.0.try_clone().unwrap()).metadata().unwrap().blocks() * 512
    }

    #[test]
    fn only_touched_pages_are_committed_and_all_views_see_them() {
        let memory = SharedMemory::create(8 << 30).unwrap();
        let (one, other) = (memory.map(0, 8 << 30).unwrap(), memory.map_guarded(4 << 30, 4 << 30).unwrap());
        // SAFETY: both ranges are mapped.
        unsafe {
            one.range(5 << 30, 1).unwrap().write(7);
            other.commit_huge(1 << 30, HUGE_PAGE);
            assert_eq!(other.range(1 << 30, 1).unwrap().read(), 7);
        }
        assert!(committed(&memory) <= HUGE_PAGE);
        memory.discard(0, 8 << 30);
        assert_eq!(committed(&memory), 0);
    }

    #[test]
    fn ranges_and_addresses_are_checked() {
        let memory = SharedMemory::create(8192).unwrap();
        let view = memory.map(0, 4096).unwrap();
        assert!(view.range(4096, 0).is_some());
        assert!(view.range(4095, 2).is_none() && view.range(u64::MAX, 2).is_none());
        assert!(memory.map_at(0, 4096, view.start().as_ptr() as u64).is_err());
    }
}
