//! A real Gitea on loopback, for one test.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use super::relay::{Backend, Request, Response};
use crate::lab::{free_port, until};

pub struct Gitea {
    folder: tempfile::TempDir,
    server: Child,
    pub url: String,
    /// The tokens of `owner`, who is an administrator, and of `crew`.
    pub tokens: [String; 2],
}

impl Gitea {
    pub fn start() -> Self {
        let forges =
            env::var("NIGHTCREW_TEST_FORGES").expect("NIGHTCREW_TEST_FORGES is the folder that .ci/forges fills");
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let (path, url) = (folder.path().display(), format!("http://127.0.0.1:{port}"));
        let settings = format!(
            "RUN_USER = root\nWORK_PATH = {path}\nI_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {url}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {path}/db\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 60000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron.update_checker]\nENABLED = false\n\
             [indexer]\nISSUE_INDEXER_TYPE = db\n[log]\nLEVEL = Warn\n"
        );
        fs::write(folder.path().join("app.ini"), settings).unwrap();
        let gitea = |words: &str| {
            let mut command = Command::new(format!("{forges}/gitea/bin/gitea"));
            command
                .arg("--config")
                .arg(folder.path().join("app.ini"))
                .args(words.split(' '))
                .current_dir(folder.path());
            command
                .env_clear()
                .env("HOME", folder.path())
                .env("USER", "root")
                .env("PATH", env::var("PATH").unwrap())
                .stdin(Stdio::null());
            command
        };
        let run = |words: &str| {
            let output = gitea(words).output().unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        run("migrate");
        let tokens = [("owner", "--admin"), ("crew", "--access-token-scopes=write:repository,write:issue,read:user")].map(|(name, rights)| {
            let said = run(&format!("admin user create --username={name} --email={name}@example.invalid --random-password --must-change-password=false --access-token {rights}"));
            said.lines().find(|line| line.starts_with("Access token")).unwrap().rsplit(' ').next().unwrap().to_owned()
        });

        let log = fs::File::create(folder.path().join("log.txt")).unwrap();
        let server = gitea("web").process_group(0).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let gitea = Self { folder, server, url, tokens };
        let (backend, health) =
            (gitea.backend(), Request { method: "GET".into(), path: "/api/healthz".into(), ..Request::default() });
        until("Gitea answers", || (backend(&health).status == 200).then_some(()));
        gitea
    }

    pub fn backend(&self) -> Backend {
        let agent: ureq::Agent =
            ureq::Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false).build().into();
        let url = self.url.clone();
        Arc::new(move |request| {
            let passed = request
                .headers
                .iter()
                .filter(|(name, _)| ["authorization", "content-type", "sudo"].contains(&name.as_str()));
            let builder = ureq::http::Request::builder().method(&*request.method).uri(format!("{url}{}", request.path));
            let builder = passed.fold(builder, |builder, (name, value)| builder.header(name, value));
            let reply = if request.body.is_empty() {
                agent.run(builder.body(()).unwrap())
            } else {
                agent.run(builder.body(request.body.clone()).unwrap())
            };
            let Ok((head, mut body)) = reply.map(|reply| reply.into_parts()) else { return Response::text(502, "") };
            let headers = ["content-type", "link", "x-total-count", "location"]
                .into_iter()
                .filter_map(|name| Some((name.into(), head.headers.get(name)?.to_str().ok()?.into())));
            Response {
                status: head.status.as_u16(),
                headers: headers.collect(),
                body: body.read_to_string().unwrap_or_default(),
            }
        })
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:.3000}", fs::read_to_string(self.folder.path().join("log.txt")).unwrap_or_default());
        }
        let _ =
            nix::sys::signal::killpg(nix::unistd::Pid::from_raw(self.server.id() as i32), nix::sys::signal::SIGKILL);
        let _ = self.server.wait();
    }
}
