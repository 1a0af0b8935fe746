//! Takes subreapers away from a command and all that it starts, so that it has to do without them as on macOS.

use std::{os::unix::process::CommandExt, process::Command};

use nix::{errno::Errno, libc};

pub fn take_away_from(command: &mut Command) {
    let step = |code: u32, k: u32, jt: u8, jf: u8| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: u32| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip =
        |value: u32, if_equal: u8, otherwise: u8| step(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, otherwise);
    // The call's number is at offset 0, and its first argument at 16.
    let mut filter = [
        load(0),
        skip(libc::SYS_prctl as u32, 0, 4),
        load(16),
        skip(libc::PR_SET_CHILD_SUBREAPER as u32, 1, 0),
        skip(libc::PR_GET_CHILD_SUBREAPER as u32, 0, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EINVAL as u32, 0, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
    ];
    // SAFETY: between fork and exec it only makes two system calls, and the filter outlives them.
    unsafe {
        command.pre_exec(move || {
            let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            nix::sys::prctl::set_no_new_privs()?;
            Ok(Errno::result(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program)).map(drop)?)
        });
    }
}
