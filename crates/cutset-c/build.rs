//! Gives the library the name that programs which link it ask the loader for.

fn main() {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcutset.so.0");
}
