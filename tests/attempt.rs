//! Makes the system calls for the sandbox's tests that a shell cannot make. It fails with the system's own error.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream, UdpSocket},
    os::unix::net::{UnixListener, UnixStream},
};

fn main() -> io::Result<()> {
    let words: Vec<String> = env::args().skip(1).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["unix", path] => UnixStream::connect(path).map(drop),
        ["own-unix", path] => UnixListener::bind(path).and_then(|_server| UnixStream::connect(path).map(drop)),
        ["tcp", address] => TcpStream::connect(address).map(drop),
        ["own-tcp"] => {
            TcpListener::bind("127.0.0.1:0").and_then(|server| TcpStream::connect(server.local_addr()?).map(drop))
        }
        ["serve", file] => {
            let server = TcpListener::bind("127.0.0.1:0")?;
            fs::write(file, server.local_addr()?.to_string())?;
            server.incoming().try_for_each(|client| client.map(drop))
        }
        ["udp", address] => UdpSocket::bind("127.0.0.1:0")?.send_to(b"hello", address).map(drop),
        ["proxy", line] => {
            let mut proxy =
                TcpStream::connect(env::var("https_proxy").map_err(io::Error::other)?.trim_start_matches("http://"))?;
            write!(proxy, "{line} HTTP/1.1\r\nHost: any\r\n\r\n")?;
            let mut answer = String::new();
            proxy.read_to_string(&mut answer)?;
            print!("{answer}");
            answer.contains("served").then_some(()).ok_or(io::ErrorKind::PermissionDenied.into())
        }
        ["terminal"] => {
            let terminal = nix::pty::openpty(None, None)?;
            fs::write(nix::unistd::ttyname(&terminal.slave)?, "by its name\n")?;
            BufReader::new(fs::File::from(terminal.master)).read_line(&mut String::new()).map(drop)
        }
        ["read-while-making", file] => read_while_making(file),
        ["write-while-swapping", ref names @ ..] => write_while_swapping(names[0], names[1]),
        #[cfg(target_os = "linux")]
        [what, argument] => on_linux(what, argument),
        _ => Err(io::Error::other("no such attempt")),
    }
}

/// Has one thread make and remove a file. Another must find it there or missing, and never forbidden.
fn read_while_making(file: &str) -> io::Result<()> {
    std::thread::scope(|scope| {
        let making =
            scope.spawn(|| (0..1000).try_for_each(|_| fs::write(file, "").and_then(|()| fs::remove_file(file))));
        while !making.is_finished() {
            fs::File::options()
                .append(true)
                .open(file)
                .map(drop)
                .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        }
        making.join().expect("it does not panic")
    })
}

/// Has one thread turn a link between an allowed folder and `target`, while another writes through it.
fn write_while_swapping(target: &str, name: &str) -> io::Result<()> {
    fs::create_dir_all("allowed")?;
    let target = target.to_owned();
    std::thread::spawn(move || {
        for folder in ["allowed", &target].iter().cycle() {
            let _ =
                std::os::unix::fs::symlink(folder, "turning.new").and_then(|()| fs::rename("turning.new", "turning"));
        }
    });
    for _ in 0..2000 {
        let _ = fs::write(format!("turning/{name}"), "written");
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn on_linux(what: &str, argument: &str) -> io::Result<()> {
    use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};

    use nix::{errno::Errno, libc};

    let pid = || argument.parse::<i32>().map_err(io::Error::other);
    match what {
        "abstract" => UnixStream::connect_addr(&SocketAddr::from_abstract_name(argument)?).map(drop),
        "own-abstract" => {
            let address = SocketAddr::from_abstract_name(argument)?;
            UnixListener::bind_addr(&address).and_then(|_server| UnixStream::connect_addr(&address).map(drop))
        }
        // SAFETY: this request takes only numbers.
        "trace" => Ok(Errno::result(unsafe { libc::ptrace(libc::PTRACE_SEIZE, pid()?, 0, 0) }).map(drop)?),
        "limit" => {
            let limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: the kernel only reads the limit.
            Ok(Errno::result(unsafe { libc::prlimit(pid()?, libc::RLIMIT_CORE, &limit, std::ptr::null_mut()) })
                .map(drop)?)
        }
        _ => Err(io::Error::other("no such attempt")),
    }
}
