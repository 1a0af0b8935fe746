//! Linux.

use std::{
    fs,
    io::{self, Read},
    os::fd::AsFd,
    path::Path,
    sync::LazyLock,
};

use nix::fcntl::{FallocateFlags, fallocate};

use nix::sys::{
    inotify::{AddWatchFlags, InitFlags, Inotify},
    prctl,
    socket::{getsockopt, sockopt::PeerCredentials},
};

use super::Process;

/// Start times count from boot, so they only tell processes apart together with the boot's id.
static BOOT: LazyLock<String> =
    LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());

/// A file in a process's folder, or nothing if the process is gone or hidden. These files claim to be empty, so
/// `fs::read` would take a dozen system calls for one of them.
fn file_of(pid: i32, name: &str) -> String {
    let mut bytes = Vec::with_capacity(4096);
    let _ = fs::File::open(format!("/proc/{pid}/{name}")).and_then(|file| file.take(u64::MAX).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn process(pid: i32) -> Option<Process> {
    // The main thread's file, since under qemu a process reads a made-up start time in its own `stat`.
    let stat = file_of(pid, &format!("task/{pid}/stat"));
    // The name, in parentheses, may hold any character. The first field after it is the state.
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let started = format!("{}+{}", BOOT.trim(), fields.get(19)?);
    (fields[0] != "Z").then_some(Process { pid, parent: fields[1].parse().ok()?, started })
}

/// Zombies are included. They have no command line and no environment.
pub fn all_pids() -> Vec<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The children of a process's main thread, zombies included. This is fast enough to catch a process that keeps
/// forking and exiting, which a scan of all processes misses.
pub fn children_of(pid: i32) -> Vec<i32> {
    file_of(pid, &format!("task/{pid}/children")).split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// Makes this process a subreaper: it becomes the parent of every orphan below it, so that none can leave its tree.
pub fn adopt_orphans() -> io::Result<()> {
    match prctl::set_child_subreaper(true) {
        Err(nix::errno::Errno::EINVAL) => Ok(()),
        result => Ok(result?),
    }
}

/// Emulators and some container runtimes have no subreapers. Tests take them away too, to run what macOS has to.
pub fn has_subreapers() -> bool {
    static ANSWER: LazyLock<bool> = LazyLock::new(|| prctl::get_child_subreaper().is_ok());
    *ANSWER
}

pub fn folder_of(pid: i32) -> Option<std::path::PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn command_line(pid: i32) -> Vec<String> {
    file_of(pid, "cmdline").split_terminator('\0').map(str::to_owned).collect()
}

/// Whether some process has the file open.
pub fn is_open(file: &Path) -> bool {
    let descriptors = |pid: i32| fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten();
    let mut all = all_pids().into_iter().flat_map(descriptors).flatten();
    all.any(|descriptor| fs::read_link(descriptor.path()).is_ok_and(|target| target == file))
}

/// Sleeps by the wall clock, so it ends on time even if the machine sleeps or its clock is set meanwhile.
pub async fn sleep_until(moment: std::time::SystemTime) -> io::Result<()> {
    use nix::sys::timerfd::{ClockId, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags};

    let timer = TimerFd::new(ClockId::CLOCK_REALTIME, TimerFlags::TFD_NONBLOCK | TimerFlags::TFD_CLOEXEC)?;
    let moment = moment.duration_since(std::time::UNIX_EPOCH).map_err(io::Error::other)?;
    timer.set(Expiration::OneShot(moment.into()), TimerSetTimeFlags::TFD_TIMER_ABSTIME)?;
    // SAFETY: the borrow keeps the timer's descriptor open for as long as it is registered.
    let watched = unsafe { tokio::io::unix::AsyncFd::register(timer.as_fd()) }?;
    watched.readable().await.map(drop)
}

/// Runs `start` without being a subreaper, so that its orphans go to init. So does any other orphan of that moment.
pub fn without_adopting<T>(start: impl FnOnce() -> T) -> io::Result<T> {
    let Ok(adopts) = prctl::get_child_subreaper() else { return Ok(start()) };
    prctl::set_child_subreaper(false)?;
    let result = start();
    prctl::set_child_subreaper(adopts)?;
    Ok(result)
}

pub fn environment(pid: i32) -> Vec<String> {
    file_of(pid, "environ").split_terminator('\0').map(str::to_owned).collect()
}

/// Frees the disk space of a file's first bytes, by punching a hole. Offsets in the file stay the same.
pub fn release_start(file: &fs::File, bytes: u64) -> io::Result<()> {
    let hole = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
    Ok(fallocate(file, hole, 0, bytes.try_into().map_err(io::Error::other)?)?)
}

/// Has all threads share one heap, and gives each large block pages of its own, which go back to the system with it.
/// By default glibc keeps several heaps, each at its own peak, so a process that runs for days takes half as much again.
pub fn keep_heap_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets the allocator's limits.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 256 << 10);
        // With less, the heap would grow and shrink for each request.
        nix::libc::mallopt(nix::libc::M_TRIM_THRESHOLD, 2 << 20);
    }
}

/// Returns freed memory to the system. glibc would keep whatever lies below a block that is still in use.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes the allocator's own locks, and touches only free blocks.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

pub fn peer_pid(socket: &impl AsFd) -> io::Result<i32> {
    Ok(getsockopt(socket, PeerCredentials)?.pid())
}

/// Commands that keep the machine awake until their input ends, the best first. Desktops suspend despite a lock on `idle`
/// alone, and a session that is not the active one may get no other.
pub const KEEPING_AWAKE: &[&[&str]] = &[
    &["systemd-inhibit", "--what=idle:sleep", "--who=nightcrew", "--why=A Team has work", "cat"],
    &["systemd-inhibit", "--what=idle", "--who=nightcrew", "--why=A Team has work", "cat"],
];

/// Notices when a file in some folders is deleted, moved, replaced or rewritten.
pub struct FolderWatch(Inotify);

impl FolderWatch {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK)?))
    }

    /// Adding a folder again does no harm, and is needed after it has been deleted and made anew.
    pub fn add(&self, folder: &Path) -> io::Result<()> {
        use AddWatchFlags as On;
        let changes = On::IN_DELETE | On::IN_MOVE | On::IN_MOVE_SELF | On::IN_CLOSE_WRITE;
        Ok(self.0.add_watch(folder, changes).map(drop)?)
    }

    /// Returns once there has been a change since the last call.
    pub async fn changed(&self) -> io::Result<()> {
        // SAFETY: the borrow keeps the descriptor open for as long as it is registered.
        let watched = unsafe { tokio::io::unix::AsyncFd::register(self.0.as_fd()) }?;
        watched.readable().await.map(drop)?;
        while self.0.read_events().is_ok() {}
        Ok(())
    }
}

/// A static glibc would load the system's modules for looking up hosts and users, which crash it unless they are of its own
/// version. This keeps it to the lookups that it has built in.
pub fn use_built_in_lookups() {
    #[cfg(target_env = "gnu")]
    if cfg!(target_feature = "crt-static") {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const std::ffi::c_char, services: *const std::ffi::c_char) -> i32;
        }
        for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: both texts end in a zero, and last as long as the program.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
