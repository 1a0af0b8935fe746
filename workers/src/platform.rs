//! The system calls that differ between Linux and macOS. Only Linux is tested.

pub use system::{
    FolderWatch, adopt_orphans, all_processes, children_of, command_line, folder_of, has_variable, is_open, peer_pid,
    process, release_memory, release_start, sleep_until, variable, without_adopting,
};

/// A process that has not exited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    /// The start time, which tells apart two processes that had the same pid.
    pub started: String,
}

#[cfg(target_os = "linux")]
mod system {
    use std::{fs, io, os::fd::AsFd, path::Path, sync::LazyLock};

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

    pub fn process(pid: i32) -> Option<Process> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name, in parentheses, may hold any character. The first field after it is the state.
        let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let started = format!("{}+{}", BOOT.trim(), fields.get(19)?);
        (fields[0] != "Z").then_some(Process { pid, parent: fields[1].parse().ok()?, started })
    }

    pub fn all_processes() -> Vec<Process> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| process(entry.file_name().to_str()?.parse().ok()?)).collect()
    }

    /// The children of a process's main thread, zombies included. This is fast enough to catch a process that keeps
    /// forking and exiting, which a scan of all processes misses.
    pub fn children_of(pid: i32) -> Vec<i32> {
        let list = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
        list.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }

    /// Makes this process a subreaper: it becomes the parent of every orphan below it, so that none can leave its tree.
    pub fn adopt_orphans() -> io::Result<()> {
        Ok(prctl::set_child_subreaper(true)?)
    }

    pub fn folder_of(pid: i32) -> Option<std::path::PathBuf> {
        fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }

    pub fn command_line(pid: i32) -> Vec<String> {
        let words = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&words).split_terminator('\0').map(str::to_owned).collect()
    }

    /// Whether some process has the file open.
    pub fn is_open(file: &Path) -> bool {
        let descriptors = |process: Process| fs::read_dir(format!("/proc/{}/fd", process.pid)).into_iter().flatten();
        let mut all = all_processes().into_iter().flat_map(descriptors).flatten();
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
        let adopts = prctl::get_child_subreaper()?;
        prctl::set_child_subreaper(false)?;
        let result = start();
        prctl::set_child_subreaper(adopts)?;
        Ok(result)
    }

    /// Whether the process was started with `entry`, which reads `NAME=value`, in its environment.
    pub fn has_variable(pid: i32, entry: &str) -> bool {
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|all| all.split(|byte| *byte == 0).any(|own| own == entry.as_bytes()))
    }

    /// The value of a variable in the environment with which the process was started.
    pub fn variable(pid: i32, name: &str) -> Option<String> {
        let all = fs::read(format!("/proc/{pid}/environ")).ok()?;
        String::from_utf8_lossy(&all)
            .split('\0')
            .find_map(|own| Some(own.strip_prefix(name)?.strip_prefix('=')?.into()))
    }

    /// Frees the disk space of a file's first bytes, by punching a hole. Offsets in the file stay the same.
    pub fn release_start(file: &fs::File, bytes: u64) -> io::Result<()> {
        let hole = FallocateFlags::FALLOC_FL_PUNCH_HOLE | FallocateFlags::FALLOC_FL_KEEP_SIZE;
        Ok(fallocate(file, hole, 0, bytes.try_into().map_err(io::Error::other)?)?)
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
}

/// macOS has no subreaper, so a process that detaches there is out of reach.
#[cfg(not(target_os = "linux"))]
#[expect(clippy::disallowed_methods, reason = "ps and lsof stand in for /proc, which ProcessSpec itself needs")]
mod system {
    use std::{io, os::fd::AsFd, path::Path, process::Command, time::Duration};

    use nix::sys::socket::{getsockopt, sockopt::LocalPeerPid};

    use super::Process;

    fn listed(selection: &[&str]) -> Vec<Process> {
        let listing =
            Command::new("/bin/ps").env_clear().args(["-o", "pid=,ppid=,stat=,lstart="]).args(selection).output();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        let parse = |line: &str| {
            let mut fields = line.split_whitespace();
            let (pid, parent) = (fields.next()?.parse().ok()?, fields.next()?.parse().ok()?);
            (!fields.next()?.starts_with('Z')).then(|| Process { pid, parent, started: fields.collect() })
        };
        String::from_utf8_lossy(&listing).lines().filter_map(parse).collect()
    }

    pub fn process(pid: i32) -> Option<Process> {
        listed(&["-p", &pid.to_string()]).pop()
    }

    pub fn all_processes() -> Vec<Process> {
        listed(&["-ax"])
    }

    pub fn children_of(_: i32) -> Vec<i32> {
        Vec::new()
    }

    pub fn adopt_orphans() -> io::Result<()> {
        Ok(())
    }

    pub fn without_adopting<T>(start: impl FnOnce() -> T) -> io::Result<T> {
        Ok(start())
    }

    pub fn folder_of(pid: i32) -> Option<std::path::PathBuf> {
        let listing =
            Command::new("/usr/sbin/lsof").args(["-a", "-d", "cwd", "-Fn", "-p", &pid.to_string()]).output().ok()?;
        String::from_utf8_lossy(&listing.stdout).lines().find_map(|line| line.strip_prefix('n')).map(Into::into)
    }

    pub fn command_line(pid: i32) -> Vec<String> {
        let listing = Command::new("/bin/ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output();
        let listing = listing.map(|output| output.stdout).unwrap_or_default();
        String::from_utf8_lossy(&listing).split_whitespace().map(str::to_owned).collect()
    }

    pub fn is_open(file: &Path) -> bool {
        !Command::new("/usr/sbin/lsof").arg("-t").arg(file).output().is_ok_and(|output| output.stdout.is_empty())
    }

    /// Checks the wall clock every 30 seconds, because tokio's timers stand still while the machine sleeps.
    pub async fn sleep_until(moment: std::time::SystemTime) -> io::Result<()> {
        while let Ok(left) = moment.duration_since(std::time::SystemTime::now()) {
            tokio::time::sleep(left.min(Duration::from_secs(30))).await;
        }
        Ok(())
    }

    pub fn has_variable(_: i32, _: &str) -> bool {
        false
    }

    pub fn variable(_: i32, _: &str) -> Option<String> {
        None
    }

    pub fn release_memory() {}

    pub fn release_start(_: &std::fs::File, _: u64) -> io::Result<()> {
        Ok(())
    }

    pub fn peer_pid(socket: &impl AsFd) -> io::Result<i32> {
        Ok(getsockopt(socket, LocalPeerPid)?)
    }

    /// Reports a change every five seconds, whether or not there was one.
    pub struct FolderWatch;

    impl FolderWatch {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn add(&self, _: &Path) -> io::Result<()> {
            Ok(())
        }

        pub async fn changed(&self) -> io::Result<()> {
            tokio::time::sleep(Duration::from_secs(5)).await;
            Ok(())
        }
    }
}
