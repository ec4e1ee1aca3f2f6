// SPDX-License-Identifier: MIT
//! Links libtwheel statically: from `$TWHEEL_LIB_DIR`, or else built from the checkout around it.

use std::env;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const ADVICE: &str = "or name a folder that holds libtwheel.a in TWHEEL_LIB_DIR";

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn build_library() -> PathBuf {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    assert!(
        top.join("kmod/core").is_dir(),
        "twheel's C sources are not here: depend on its git repository, {ADVICE}"
    );
    assert!(
        variable("CC").is_some() || env::var_os("TARGET") == env::var_os("HOST"),
        "to cross-compile twheel, set CC, {ADVICE}"
    );
    // Through links, make sees only relative paths. It cannot take one with a space.
    for source in ["Makefile", "uapi", "kmod/core", "userspace/include", "userspace/lib"] {
        let link = out.join(source);
        println!("cargo:rerun-if-changed={}", top.join(source).display());
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&link);
        symlink(top.join(source), link).unwrap();
    }
    let made = Command::new("make")
        .args(["-s", "O=build", "build/lib/libtwheel.a"])
        .current_dir(&out)
        .env("MAKEFLAGS", env::var_os("CARGO_MAKEFLAGS").unwrap_or_default())
        .status();
    assert!(
        matches!(made, Ok(status) if status.success()),
        "libtwheel was not built ({made:?}): install make and a C compiler, {ADVICE}"
    );
    out.join("build/lib")
}

fn main() {
    assert_eq!(env::var("CARGO_CFG_TARGET_OS").unwrap(), "linux", "twheel needs Linux");
    let folder = match variable("TWHEEL_LIB_DIR") {
        Some(folder) => {
            println!("cargo:rerun-if-changed={}", folder.join("libtwheel.a").display());
            folder
        }
        None => build_library(),
    };
    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=static=twheel");
}
