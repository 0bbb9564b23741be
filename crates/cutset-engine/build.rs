//! The examples that `cutset init` writes are built in, and Cargo does not see that by itself.

fn main() {
    println!("cargo::rerun-if-changed=models");
    println!("cargo::rerun-if-changed=configs");
}
