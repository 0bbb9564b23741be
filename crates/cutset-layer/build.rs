//! Compiles this crate a second time, as the shared library that an OpenCL loader opens.
//!
//! Stable Cargo cannot give one package another's shared library, and `cargo install` installs only programs.

use std::path::PathBuf;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-check-cfg=cfg(in_loader)");
    let from_cargo = |name| std::env::var_os(name).expect("Cargo sets it");
    let mut rustc = Command::new(from_cargo("RUSTC"));
    rustc.args(["src/lib.rs", "--crate-name=cutset_layer", "--crate-type=cdylib", "--edition=2024", "--cfg=in_loader"]);
    rustc.args(["-Copt-level=3", "-Clto", "-Cpanic=abort", "-Cstrip=symbols", "--cap-lints=allow"]);
    rustc.arg("--target").arg(from_cargo("TARGET"));
    rustc.arg("-o").arg(PathBuf::from(from_cargo("OUT_DIR")).join("layer.so"));
    if let Ok(linker) = std::env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    assert!(rustc.status().expect("rustc starts").success(), "the layer does not compile");
}
