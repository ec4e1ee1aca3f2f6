// SPDX-License-Identifier: MIT
//! Links libtwheel statically: from `$TWHEEL_LIB_DIR`, or else built from the checkout around it.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::iter::once;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

const ADVICE: &str = "or name a folder that holds libtwheel.a in TWHEEL_LIB_DIR";

fn variable(name: &str) -> Option<String> {
    println!("cargo:rerun-if-env-changed={name}");
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Looks a setting up under cargo's four names for it, the most specific first. Older releases of
/// the cc crate neither tell cargo to watch those names nor say which archiver they found.
fn setting(name: &str) -> Option<String> {
    let target = env::var("TARGET").unwrap();
    let kind = if env::var("HOST").unwrap() == target { "HOST" } else { "TARGET" };
    let names = [
        format!("{name}_{target}"),
        format!("{name}_{}", target.replace('-', "_")),
        format!("{kind}_{name}"),
        name.to_owned(),
    ];
    names.map(|name| variable(&name)).into_iter().flatten().next()
}

/// Quotes a word for make, and then for the shell that make runs.
fn quoted(word: &OsStr) -> String {
    format!("'{}'", word.to_string_lossy().replace('\'', r"'\''").replace('$', "$$"))
}

/// The C compiler for cargo's target, with its wrapper and flags, as a command line.
fn compiler() -> String {
    for name in ["CC", "CFLAGS", "CROSS_COMPILE", "CRATE_CC_NO_DEFAULTS"] {
        setting(name);
    }
    // The crate may end up in a plugin.
    let tool = cc::Build::new().warnings(false).define("TWHEEL_DYNAMIC_TLS", None).get_compiler();
    let command = tool.to_command();
    once(command.get_program()).chain(command.get_args()).map(quoted).collect::<Vec<_>>().join(" ")
}

fn build_library() -> PathBuf {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    assert!(
        top.join("kmod/core").is_dir(),
        "twheel's C sources are not here: depend on its git repository, {ADVICE}"
    );
    // Through links, make sees only relative paths. It cannot take one with a space.
    for source in ["Makefile", "uapi", "kmod/core", "userspace/include", "userspace/lib"] {
        let link = out.join(source);
        println!("cargo:rerun-if-changed={}", top.join(source).display());
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&link);
        symlink(top.join(source), link).unwrap();
    }
    // make would not notice that the objects of an earlier run came from another compiler.
    let _ = fs::remove_dir_all(out.join("build"));
    let compiler = compiler();
    let made = Command::new("make")
        .args(["-s", "O=build", "CFLAGS=", "CPPFLAGS=", "build/lib/libtwheel.a"])
        .arg(format!("CC={compiler}"))
        .arg(format!("AR={}", setting("AR").as_deref().unwrap_or("ar")))
        .current_dir(&out)
        .env("MAKEFLAGS", env::var_os("CARGO_MAKEFLAGS").unwrap_or_default())
        .status();
    assert!(
        matches!(made, Ok(status) if status.success()),
        "libtwheel was not built with {compiler} ({made:?}): install make and that compiler, \
         name another in TARGET_CC or CC, {ADVICE}"
    );
    out.join("build/lib")
}

fn main() {
    assert_eq!(env::var("CARGO_CFG_TARGET_OS").unwrap(), "linux", "twheel needs Linux");
    let folder = match variable("TWHEEL_LIB_DIR").map(PathBuf::from) {
        Some(folder) => {
            println!("cargo:rerun-if-changed={}", folder.join("libtwheel.a").display());
            folder
        }
        None => build_library(),
    };
    println!("cargo:rustc-link-search=native={}", folder.display());
    println!("cargo:rustc-link-lib=static=twheel");
}
