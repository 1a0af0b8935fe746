//! Signs commits for a confined git, which has neither the owner's keys nor their agents.
//!
//! Inside, git's signing program is a link to this binary, which passes the commit to a thread outside. That signs only
//! commits, and tags if there is a GO, and only with the program and the key of the owner's config.

use std::{
    collections::BTreeMap,
    env, fs,
    io::{self, Read, Seek, Write},
    net::Shutdown,
    os::unix::{fs::symlink, net::UnixStream},
    path::{Path, PathBuf},
    process::Stdio,
    thread,
};

use serde::{Deserialize, Serialize};

use super::places;
use crate::{
    Environment,
    process::{self, Lifetime, ProcessSpec},
    socket,
};

/// The name of the link through which git runs [`run_as_signing_program`].
pub const PROGRAM: &str = "nightcrew-sign";
const SOCKET: &str = "sign.sock";
/// Has the name of the owner's signing program, for what is not signed outside.
const OWNERS_PROGRAM: &str = "sign.program";
const LARGEST_REQUEST: u64 = 32 << 20;
const HOST: process::Policy = process::Policy::Host(Lifetime::Attached);

#[derive(Serialize, Deserialize)]
struct Request {
    /// As git has named it: an id, or for SSH a path.
    key: String,
    payload: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Signed {
    code: i32,
    signature: Vec<u8>,
    said: Vec<u8>,
}

struct Signer {
    is_ssh: bool,
    program: String,
    /// `user.signingKey`, or else the committer.
    key: String,
    signs_tags: bool,
    /// The sandbox's folder, which is read-only inside.
    folder: PathBuf,
    environment: Environment,
}

/// Starts serving if the owner signs commits. Returns the settings that send git here, each after a space.
pub(super) fn start(git_folder: &Path, has_go: bool, folder: &Path, environment: &Environment) -> io::Result<String> {
    let git = |words: &[&str]| {
        let git = ProcessSpec::new("git", HOST).arg("--git-dir").arg(git_folder).args(words);
        git.folder("/")
            .envs(environment)
            .output_blocking()
            .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let listed = git(&["config", "-z", "--get-regexp", r"^(gpg\..*|user\.signingkey|(commit|tag)\.gpgsign)$"])?;
    let config: BTreeMap<&str, &str> =
        listed.split_terminator('\0').map(|entry| entry.split_once('\n').unwrap_or((entry, ""))).collect();
    if config.is_empty() {
        return Ok(String::new());
    }
    let format = config.get("gpg.format").copied().unwrap_or("openpgp");
    let setting = format!("gpg.{format}.program");
    let program = config.get(&*setting).copied().unwrap_or(match format {
        "ssh" => "ssh-keygen",
        "x509" => "gpgsm",
        _ => config.get("gpg.program").copied().unwrap_or("gpg"),
    });
    let key = match config.get("user.signingkey") {
        Some(key) => (*key).to_owned(),
        None => git(&["var", "GIT_COMMITTER_IDENT"])?.split_inclusive('>').next().unwrap_or_default().to_owned(),
    };
    let program = places::place(program, environment).map_or(program.to_owned(), |path| path.display().to_string());
    let link = folder.join(PROGRAM);
    symlink(crate::platform::this_program()?, &link)?;
    fs::write(folder.join(OWNERS_PROGRAM), &program)?;
    let listener = socket::listen(&folder.join(SOCKET))?;
    listener.set_nonblocking(false)?;
    let signer = Signer {
        is_ssh: format == "ssh",
        program,
        key,
        signs_tags: has_go,
        folder: folder.into(),
        environment: environment.clone(),
    };
    thread::Builder::new().spawn(move || listener.incoming().flatten().for_each(|client| _ = signer.serve(client)))?;
    Ok(format!(" '{}'", format!("{setting}={}", link.display()).replace('\'', r"'\''")))
}

impl Signer {
    /// The answer is `None` if the request is not one for the owner's key.
    fn serve(&self, mut client: UnixStream) -> io::Result<()> {
        let request: Request = serde_json::from_reader(io::BufReader::new((&client).take(LARGEST_REQUEST)))?;
        let is_allowed =
            request.payload.starts_with(b"tree ") || (self.signs_tags && request.payload.starts_with(b"object "));
        let signed = (is_allowed && self.is_the_owners(&request.key)).then(|| {
            self.sign(&request.payload).unwrap_or_else(|error| Signed {
                code: 1,
                signature: Vec::new(),
                said: error.to_string().into(),
            })
        });
        client.write_all(&serde_json::to_vec(&signed)?)
    }

    /// An SSH key that is written out in the config, which git passes on in a temporary file.
    fn literal_key(&self) -> Option<&str> {
        self.key.strip_prefix("key::").or(self.key.starts_with("ssh-").then_some(&self.key)).filter(|_| self.is_ssh)
    }

    fn key_file(&self) -> PathBuf {
        places::place(&self.key, &self.environment).unwrap_or_else(|| self.key.clone().into())
    }

    fn is_the_owners(&self, key: &str) -> bool {
        key == self.key || (self.is_ssh && (Path::new(key) == self.key_file() || key.contains(".git_signing_key_tmp")))
    }

    fn sign(&self, payload: &[u8]) -> io::Result<Signed> {
        let work = tempfile::tempdir_in(&self.folder)?;
        let [input, public] = ["payload", "key"].map(|name| work.path().join(name));
        fs::write(&input, payload)?;
        // A shell reports the exit code, since the process that this thread belongs to reaps every child.
        let reporting = ["-c", r#""$@"; echo $? >code"#, "nightcrew", &self.program];
        let signer = ProcessSpec::new("/bin/sh", HOST).args(reporting).folder(work.path()).envs(&self.environment);
        let signer = match self.literal_key() {
            _ if !self.is_ssh => signer.args(["--status-fd=2", "-bsau", &self.key]).stdin(fs::File::open(&input)?),
            Some(key) => fs::write(&public, key)
                .map(|()| signer.args(["-Y", "sign", "-n", "git", "-f"]).arg(&public).arg("-U").arg(&input))?,
            None => signer.args(["-Y", "sign", "-n", "git", "-f"]).arg(self.key_file()).arg(&input),
        };
        let [printed, said] = ["printed", "said"].map(|name| work.path().join(name));
        let _ = signer.stdout(fs::File::create(&printed)?).stderr(fs::File::create(&said)?).start_blocking()?.wait();
        Ok(Signed {
            code: fs::read_to_string(work.path().join("code"))?.trim().parse().map_err(io::Error::other)?,
            signature: fs::read(if self.is_ssh { input.with_extension("sig") } else { printed }).unwrap_or_default(),
            said: fs::read(said)?,
        })
    }
}

/// The `main` of the link. It takes the arguments that git gives to gpg or to ssh-keygen, and returns the exit code.
pub fn run_as_signing_program(link: &Path, arguments: &[String]) -> io::Result<i32> {
    let mut input = tempfile::tempfile()?;
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (key, file) = match words[..] {
        ["--status-fd=2", "-bsau", key] => (Some(key), None),
        ["-Y", "sign", "-n", "git", "-f", key, .., file] => (Some(key), Some(file)),
        _ => (None, None),
    };
    if let Some(key) = key {
        let mut payload = file.map_or(Ok(Vec::new()), fs::read)?;
        if file.is_none() {
            io::stdin().read_to_end(&mut payload)?;
            input.write_all(&payload).and_then(|()| input.rewind())?;
        }
        let mut signer = socket::connect(&link.with_file_name(SOCKET))?;
        signer.write_all(&serde_json::to_vec(&Request { key: key.into(), payload })?)?;
        signer.shutdown(Shutdown::Write)?;
        if let Some(Signed { code, signature, said }) = serde_json::from_reader(io::BufReader::new(signer))? {
            file.map_or_else(
                || io::stdout().write_all(&signature),
                |file| fs::write(format!("{file}.sig"), &signature),
            )?;
            return io::stderr().write_all(&said).map(|()| code);
        }
    }
    // To verify, or to sign with a key that a test has made, the owner's program runs inside the sandbox.
    let program = ProcessSpec::new(fs::read_to_string(link.with_file_name(OWNERS_PROGRAM))?, HOST)
        .args(arguments)
        .envs(env::vars_os());
    let program = program
        .stdin(if key.is_some() { input.into() } else { Stdio::inherit() })
        .stdout(io::stdout())
        .stderr(io::stderr());
    Ok(program.start_blocking()?.wait()?.code().unwrap_or(1))
}
