//! Finds a value that one iteration of an `ivdep` loop stores and a later one loads.

use super::shadow::Shadow;

/// A dependence that the pragma hides.
pub struct Dependence {
    pub store_site: u32,
    /// In iterations.
    pub distance: u64,
}

/// One loop. Iterations are numbered from 1 through all its runs.
#[derive(Default)]
pub struct Loop {
    /// The iteration and the site of the last store.
    stores: Shadow<(u64, u32)>,
    first_iteration: u64,
    iteration: u64,
}

impl Loop {
    pub fn iterate(&mut self, entered: bool) {
        self.iteration += 1;
        if entered {
            self.first_iteration = self.iteration;
        }
    }

    pub fn store(&mut self, site: u32, address: usize, bytes: usize) {
        self.stores.visit(address, bytes, |last| *last = (self.iteration, site));
    }

    /// `safelen` is the least distance that the pragma allows, or 0 if it allows none.
    pub fn load(&mut self, safelen: u32, address: usize, bytes: usize) -> Option<Dependence> {
        let mut found = None;
        self.stores.visit(address, bytes, |&mut (iteration, store_site)| {
            let distance = self.iteration - iteration;
            if iteration >= self.first_iteration && distance > 0 && (safelen == 0 || distance < safelen.into()) {
                found = Some(Dependence { store_site, distance });
            }
        });
        found
    }
}
