//! macOS. It has no subreapers, so `process::marks` stands in for them.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::{CString, OsString},
    fs::File,
    io,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, AsRawFd},
        unix::{
            ffi::{OsStrExt, OsStringExt},
            fs::OpenOptionsExt,
        },
    },
    path::{Path, PathBuf},
    ptr::null_mut,
    time::Duration,
};

use nix::{
    errno::Errno,
    libc::{self, c_char, c_int, c_void},
    sys::{
        event::{EvFlags, EventFilter, FilterFlag, KEvent, Kqueue},
        socket::{getsockopt, sockopt::LocalPeerPid},
    },
};

use super::{Process, macos_arguments};

/// Commands that keep the machine awake until their input ends.
pub const KEEPING_AWAKE: &[&[&str]] = &[&["caffeinate", "-i", "cat"]];
/// More than the system lets run at once.
const MOST_PROCESSES: usize = 1 << 16;
/// The system's limit for a process's arguments and variables together.
const LARGEST_START: usize = 1 << 20;
const ALL_PROCESSES: u32 = 1;
const NOT_THOSE_THAT_ONLY_WATCH: u32 = 2;

unsafe extern "C" {
    /// Part of the system's library, which the crate `libc` does not declare.
    fn proc_listpidspath(
        kind: u32,
        about: u32,
        path: *const c_char,
        flags: u32,
        buffer: *mut c_void,
        size: c_int,
    ) -> c_int;
}

/// # Safety
///
/// `T` is the plain struct that the system fills in for `flavor`.
unsafe fn about<T>(pid: i32, flavor: c_int) -> Option<T> {
    let (mut answer, size) = (MaybeUninit::<T>::zeroed(), size_of::<T>() as c_int);
    // SAFETY: the buffer has the size that is given, and is read only if all of it was written.
    unsafe {
        (libc::proc_pidinfo(pid, flavor, 0, answer.as_mut_ptr().cast(), size) == size).then(|| answer.assume_init())
    }
}

/// The system says nothing of this kind about another user's process.
pub fn process(pid: i32) -> Option<Process> {
    // SAFETY: the struct is that of the flavor.
    let own: libc::proc_bsdinfo = unsafe { about(pid, libc::PROC_PIDTBSDINFO) }?;
    let started = format!("{}.{}", own.pbi_start_tvsec, own.pbi_start_tvusec);
    (own.pbi_status != libc::SZOMB).then_some(Process { pid, parent: own.pbi_ppid as i32, started })
}

pub fn all_pids() -> Vec<i32> {
    let mut pids = vec![0_i32; MOST_PROCESSES];
    // SAFETY: the buffer has the size that is given.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as c_int) };
    pids.truncate(count.max(0) as usize);
    pids
}

/// Only a subreaper needs this.
pub fn children_of(_: i32) -> Vec<i32> {
    Vec::new()
}

pub fn has_subreapers() -> bool {
    false
}

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn without_adopting<T>(start: impl FnOnce() -> T) -> io::Result<T> {
    Ok(start())
}

pub fn folder_of(pid: i32) -> Option<PathBuf> {
    // SAFETY: the struct is that of the flavor.
    let own: libc::proc_vnodepathinfo = unsafe { about(pid, libc::PROC_PIDVNODEPATHINFO) }?;
    let bytes = own.pvi_cdir.vip_path.as_flattened().iter().map(|byte| *byte as u8).take_while(|byte| *byte != 0);
    Some(OsString::from_vec(bytes.collect()).into())
}

fn start_of(pid: i32) -> (Vec<String>, Vec<String>) {
    let (mut name, mut bytes, mut size) =
        ([libc::CTL_KERN, libc::KERN_PROCARGS2, pid], Vec::<u8>::with_capacity(LARGEST_START), LARGEST_START);
    // SAFETY: the buffer has room for `size` bytes, and the system says there how many it has written.
    unsafe {
        if libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut size, null_mut(), 0) == 0 {
            bytes.set_len(size.min(LARGEST_START));
        }
    }
    macos_arguments::split(&bytes)
}

pub fn command_line(pid: i32) -> Vec<String> {
    start_of(pid).0
}

/// Empty for Apple's own programs, such as `/bin/sh`, whose variables the system hides.
pub fn environment(pid: i32) -> Vec<String> {
    start_of(pid).1
}

/// Whether some process has the file open. It counts as open if that cannot be found out.
pub fn is_open(file: &Path) -> bool {
    let (Ok(path), mut pids) = (CString::new(file.as_os_str().as_bytes()), [0_i32; 16]) else { return true };
    // SAFETY: the path ends in a zero, and the buffer has the size that is given.
    let size = unsafe {
        proc_listpidspath(
            ALL_PROCESSES,
            0,
            path.as_ptr(),
            NOT_THOSE_THAT_ONLY_WATCH,
            pids.as_mut_ptr().cast(),
            size_of_val(&pids) as c_int,
        )
    };
    size > 0 || (size < 0 && Errno::last() != Errno::ENOENT)
}

/// Returns once the queue has events, and takes them.
async fn next_events(queue: &Kqueue) -> io::Result<()> {
    // SAFETY: the borrow keeps the descriptor open for as long as it is registered.
    let watched =
        unsafe { tokio::io::unix::AsyncFd::register_with_interest(queue.as_fd(), tokio::io::Interest::READABLE) }?;
    watched.readable().await.map(drop)?;
    let mut events = [KEvent::new(0, EventFilter::EVFILT_TIMER, EvFlags::empty(), FilterFlag::empty(), 0, 0); 16];
    while queue.kevent(&[], &mut events, Some(libc::timespec { tv_sec: 0, tv_nsec: 0 }))? > 0 {}
    Ok(())
}

/// Sleeps by the wall clock, and goes on counting while the machine sleeps.
pub async fn sleep_until(moment: std::time::SystemTime) -> io::Result<()> {
    while let Ok(left) = moment.duration_since(std::time::SystemTime::now()) {
        // The system does not move a timer when its clock is set, so a long wait is made of short ones.
        let millis = left.min(Duration::from_secs(600)).as_millis() as isize + 1;
        let flags = FilterFlag::from_bits_retain(libc::NOTE_MACH_CONTINUOUS_TIME);
        let queue = Kqueue::new()?;
        queue.kevent(
            &[KEvent::new(0, EventFilter::EVFILT_TIMER, EvFlags::EV_ADD | EvFlags::EV_ONESHOT, flags, millis, 0)],
            &mut [],
            None,
        )?;
        next_events(&queue).await?;
    }
    Ok(())
}

pub fn release_memory() {}

pub fn keep_heap_small() {}

pub fn use_built_in_lookups() {}

/// Frees the disk space of a file's first whole blocks, by punching a hole. Offsets in the file stay the same.
pub fn release_start(file: &File, bytes: u64) -> io::Result<()> {
    let length = (bytes / 4096 * 4096).try_into().map_err(io::Error::other)?;
    let hole = libc::fpunchhole_t { fp_flags: 0, reserved: 0, fp_offset: 0, fp_length: length };
    // SAFETY: the descriptor is open, and the struct is that of the command.
    Ok(Errno::result(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_PUNCHHOLE, &hole) }).map(drop)?)
}

pub fn peer_pid(socket: &impl AsFd) -> io::Result<i32> {
    Ok(getsockopt(socket, LocalPeerPid)?)
}

/// Notices when a file in some folders is made, deleted, moved or replaced.
pub struct FolderWatch {
    queue: Kqueue,
    /// A folder is watched for as long as it is open.
    folders: RefCell<BTreeMap<PathBuf, File>>,
}

impl FolderWatch {
    pub fn new() -> io::Result<Self> {
        Ok(Self { queue: Kqueue::new()?, folders: RefCell::default() })
    }

    /// Adding a folder again does no harm, and is needed after it has been deleted and made anew.
    pub fn add(&self, folder: &Path) -> io::Result<()> {
        let open = File::options().read(true).custom_flags(libc::O_EVTONLY).open(folder)?;
        let changes = FilterFlag::NOTE_WRITE | FilterFlag::NOTE_DELETE | FilterFlag::NOTE_RENAME;
        let event = KEvent::new(
            open.as_raw_fd() as usize,
            EventFilter::EVFILT_VNODE,
            EvFlags::EV_ADD | EvFlags::EV_CLEAR,
            changes,
            0,
            0,
        );
        self.queue.kevent(&[event], &mut [], None)?;
        self.folders.borrow_mut().insert(folder.to_owned(), open);
        Ok(())
    }

    /// Returns once there has been a change since the folders were last added.
    pub async fn changed(&self) -> io::Result<()> {
        next_events(&self.queue).await
    }
}
