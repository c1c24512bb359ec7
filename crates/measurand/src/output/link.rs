//! Linux's way to name a file that was opened without a name, which `std` does not offer.

#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const AT_FDCWD: c_int = -100;
const AT_SYMLINK_FOLLOW: c_int = 0x400;

unsafe extern "C" {
    fn linkat(
        from_dir: c_int,
        from: *const c_char,
        to_dir: c_int,
        to: *const c_char,
        flags: c_int,
    ) -> c_int;
}

/// Gives `file` the name `path` and returns true, unless the file system cannot, as NFS cannot.
pub(super) fn link(file: &File, path: &Path) -> bool {
    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()));
    let (Ok(from), Ok(to)) = (from, CString::new(path.as_os_str().as_bytes())) else {
        return false;
    };
    // SAFETY: both strings end in a zero and outlive the call, which only reads them.
    unsafe {
        linkat(
            AT_FDCWD,
            from.as_ptr(),
            AT_FDCWD,
            to.as_ptr(),
            AT_SYMLINK_FOLLOW,
        ) == 0
    }
}
