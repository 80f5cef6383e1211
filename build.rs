//! hts-sys links liblzma but does not tell htslib so, which leaves CRAM files that use LZMA
//! unreadable. This builds the one file that holds the codec again, with it turned on. The linker
//! meets this copy first, and so never takes the other.

use std::env::{VarError, var};

fn main() -> Result<(), VarError> {
    let htslib = var("DEP_HTS_ROOT")? + "/htslib";
    let codecs = ["DEP_Z_INCLUDE", "DEP_LZMA_INCLUDE", "DEP_LIBDEFLATE_INCLUDE"].map(var);
    cc::Build::new()
        .file(format!("{htslib}/cram/cram_io.c"))
        .include(htslib)
        .includes(codecs.into_iter().flatten())
        .includes(var("DEP_BZIP2_ROOT").map(|root| root + "/include"))
        .define("HAVE_LIBLZMA", "1")
        .warnings(false)
        .link_lib_modifier("+whole-archive")
        .compile("cram_lzma");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
