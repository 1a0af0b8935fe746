//! The seccomp filter: which system calls go to the broker, and which are refused outright.

use nix::libc::{self, c_long, sock_filter};

#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;
/// On x86-64, calls from here on are the same ones under other numbers.
const X32_CALLS: u32 = 0x4000_0000;

/// These have the same numbers on every architecture.
pub(super) const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

const BROKERED: &[c_long] = &[
    libc::SYS_connect,
    libc::SYS_mkdirat,
    libc::SYS_mknodat,
    libc::SYS_symlinkat,
    libc::SYS_unlinkat,
    libc::SYS_renameat,
    libc::SYS_renameat2,
    libc::SYS_linkat,
    libc::SYS_truncate,
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    FCHMODAT2,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    libc::SYS_setxattr,
    libc::SYS_lsetxattr,
    libc::SYS_fsetxattr,
    libc::SYS_removexattr,
    libc::SYS_lremovexattr,
    libc::SYS_fremovexattr,
];
#[cfg(target_arch = "x86_64")]
const BROKERED_OLD_FORMS: &[c_long] = &[
    libc::SYS_open,
    libc::SYS_creat,
    libc::SYS_mkdir,
    libc::SYS_mknod,
    libc::SYS_symlink,
    libc::SYS_unlink,
    libc::SYS_rmdir,
    libc::SYS_rename,
    libc::SYS_link,
    libc::SYS_chmod,
    libc::SYS_chown,
    libc::SYS_lchown,
    libc::SYS_utime,
    libc::SYS_utimes,
    libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const BROKERED_OLD_FORMS: &[c_long] = &[];

/// These would get around the broker, or read the kernel's keyrings. Programs do without them, as on an older kernel.
const ABSENT: [c_long; 8] = [
    libc::SYS_io_uring_setup,
    libc::SYS_openat2,
    SETXATTRAT,
    REMOVEXATTRAT,
    FILE_SETATTR,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
];

type Code = Vec<sock_filter>;

fn instruction(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn answer(action: u32) -> Code {
    vec![instruction(libc::BPF_RET | libc::BPF_K, action)]
}

fn fail(errno: i32) -> Code {
    answer(libc::SECCOMP_RET_ERRNO | errno as u32)
}

/// Loads a word of `seccomp_data`.
fn load(offset: u32) -> Code {
    vec![instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset)]
}

/// Loads the lower half of an argument, which is all of an `int`.
fn argument(index: u32) -> Code {
    load(16 + 8 * index)
}

/// Runs `then` if the loaded word passes the test.
fn when(test: u32, value: u32, then: Code) -> Code {
    let jump = sock_filter { jf: then.len() as u8, ..instruction(libc::BPF_JMP | test | libc::BPF_K, value) };
    [vec![jump], then].concat()
}

fn is(value: impl TryInto<u32>, then: Code) -> Code {
    when(libc::BPF_JEQ, value.try_into().unwrap_or(u32::MAX), then)
}

fn has(bits: impl TryInto<u32>, then: Code) -> Code {
    when(libc::BPF_JSET, bits.try_into().unwrap_or(0), then)
}

/// Like its limits and its priorities, these can starve or kill the process that the first argument names.
pub(super) const SCHEDULING: [c_long; 4] =
    [libc::SYS_sched_setaffinity, libc::SYS_sched_setattr, libc::SYS_sched_setparam, libc::SYS_sched_setscheduler];

pub(super) fn program(has_a_list_of_hosts: bool) -> Code {
    let (allow, ask) = (|| answer(libc::SECCOMP_RET_ALLOW), || answer(libc::SECCOMP_RET_USER_NOTIF));
    let unless = |call: c_long, tests: &[Code]| is(call, [tests.concat(), allow()].concat());
    let mut calls = vec![
        load(0),
        when(libc::BPF_JGE, X32_CALLS, fail(libc::ENOSYS)),
        is(libc::SYS_openat, [argument(2), has(libc::O_PATH, allow()), ask()].concat()),
        // TIOCSTI would type at the agent's terminal, as if it were the owner.
        unless(libc::SYS_ioctl, &[argument(1), is(libc::TIOCGPTPEER, ask()), is(libc::TIOCSTI, fail(libc::EPERM))]),
        // The broker has to be able to read each caller's memory, so this is ignored.
        unless(libc::SYS_prctl, &[argument(0), is(libc::PR_SET_DUMPABLE, fail(0))]),
        // With the broker gone, a listener of the caller's own could take its place.
        unless(libc::SYS_seccomp, &[argument(1), has(libc::SECCOMP_FILTER_FLAG_NEW_LISTENER, fail(libc::EBUSY))]),
    ];
    let unless_on_itself = |call: c_long| is(call, [argument(0), is(0, allow()), ask()].concat());
    calls.extend(SCHEDULING.into_iter().chain([libc::SYS_prlimit64]).map(unless_on_itself));
    calls.extend([libc::SYS_setpriority, libc::SYS_ioprio_set].map(|call| is(call, ask())));
    calls.extend(BROKERED.iter().chain(BROKERED_OLD_FORMS).map(|call| is(*call, ask())));
    calls.extend(ABSENT.map(|call| is(call, fail(libc::ENOSYS))));
    if has_a_list_of_hosts {
        // Only TCP has to call `connect`, and with MSG_FASTOPEN not even that.
        let kind = instruction(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, 0xf);
        let protocol = [argument(2), is(0, allow()), is(libc::IPPROTO_TCP, allow()), ask()].concat();
        let tcp = || [argument(1), vec![kind], is(libc::SOCK_STREAM, protocol.clone()), ask()].concat();
        let families = [
            is(libc::AF_UNIX, allow()),
            is(libc::AF_NETLINK, allow()),
            is(libc::AF_INET, tcp()),
            is(libc::AF_INET6, tcp()),
        ];
        calls.push(is(libc::SYS_socket, [argument(0), families.concat(), ask()].concat()));
        let sending = [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)];
        calls
            .extend(sending.map(|(call, flags)| {
                unless(call, &[argument(flags), has(libc::MSG_FASTOPEN, fail(libc::EOPNOTSUPP))])
            }));
    }
    let skip_one = instruction(libc::BPF_JMP | libc::BPF_JA, 1);
    [load(4), is(ARCHITECTURE, vec![skip_one]), fail(libc::ENOSYS), calls.concat(), allow()].concat()
}
