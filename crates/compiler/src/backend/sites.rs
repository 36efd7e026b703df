//! The source positions that the native code reports.

use aoclsim_aocx::design::{Design, Kernel, Site};

use crate::ir::{Module, Opcode, SourcePosition, Value};

/// Adds the sites that [`super::emit`] may need. They come from the normal form, so they are the same for every CPU.
pub fn register_sites(module: &Module, design: &mut Design) {
    let mut wanted: Vec<Site> = design.kernels.iter().map(|kernel| kernel.site.clone()).collect();
    for function in design.kernels.iter().filter_map(|kernel| module.function(&kernel.name)) {
        for terminator in function.blocks().into_iter().map(|block| block.terminator()) {
            let fault = terminator.is(Opcode::LLVMUnreachable).then(|| terminator.position()).flatten();
            wanted.extend(terminator.loop_position().or(fault).map(Site::from));
        }
    }
    for site in wanted {
        if !design.sites.contains(&site) {
            design.add_site(site);
        }
    }
}

/// Finds one kernel's sites.
pub struct Sites<'a> {
    design: &'a Design,
    kernel: &'a Kernel,
}

impl<'a> Sites<'a> {
    pub fn new(design: &'a Design, kernel: &'a Kernel) -> Sites<'a> {
        Sites { design, kernel }
    }

    /// The site's index as a constant. Code without a position of its own takes the kernel's.
    pub fn index(&self, position: Option<SourcePosition>) -> Value {
        let find = |wanted: &Site| self.design.sites.iter().position(|site| site == wanted);
        let index = position.map(Site::from).and_then(|site| find(&site)).or_else(|| find(&self.kernel.site));
        Value::i32(index.unwrap_or_default() as i64)
    }
}
