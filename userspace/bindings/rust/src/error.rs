// SPDX-License-Identifier: MIT

use std::ffi::CStr;
use std::{fmt, io};

use crate::sys;

/// Why a call failed. Its text says what to do, where libtwheel knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Error(i32);

/// What a call that can fail returns.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cfg(feature = "tokio")]
    pub(crate) const INVALID: Error = Error(22);
    #[cfg(feature = "tokio")]
    pub(crate) const FULL: Error = Error(28);

    /// The `errno` value, as libtwheel's manual lists them.
    pub fn raw_os_error(self) -> i32 {
        self.0
    }

    pub(crate) fn kind(self) -> io::ErrorKind {
        io::Error::from_raw_os_error(self.0).kind()
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn of(error: io::Error) -> Error {
        error.raw_os_error().map_or(Error::INVALID, Error)
    }
}

#[inline]
pub(crate) fn check<T: Copy + Into<i64>>(result: T) -> Result<T> {
    match result.into() {
        error if error < 0 => Err(Error(-error as i32)),
        _ => Ok(result),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the text is terminated, and is copied before this thread can ask for another.
        let text = unsafe { CStr::from_ptr(sys::twheel_strerror(-self.0)) }.to_owned();
        f.write_str(&text.to_string_lossy())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} (os error {})", self.0)
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        io::Error::new(error.kind(), error)
    }
}
