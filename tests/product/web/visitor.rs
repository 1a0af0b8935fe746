//! A plain HTTP client, which sends exactly the headers that a test names.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::lab::{Lab, text};

#[derive(Clone)]
pub struct Visitor {
    pub listen: String,
    pub cookie: String,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The text that a reader sees.
    pub fn words(&self) -> String {
        let main = self.body.split_once("<main").map_or("", |(_, main)| main);
        unescaped(&regex::Regex::new("<[^>]*>").unwrap().replace_all(main, ""))
    }

    /// The hidden fields of the form with this id.
    #[track_caller]
    pub fn form(&self, id: &str) -> Vec<(String, String)> {
        let (_, rest) = self
            .body
            .split_once(&format!("<form id=\"{id}\""))
            .unwrap_or_else(|| panic!("no form {id} in {}", self.body));
        let hidden = regex::Regex::new(r#"type="hidden" name="([^"]*)" value="([^"]*)""#).unwrap();
        hidden
            .captures_iter(rest.split("</form>").next().unwrap())
            .map(|found| (found[1].into(), unescaped(&found[2])))
            .collect()
    }
}

fn unescaped(html: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#x27;", "'"), ("&#x2f;", "/"), ("&amp;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, letter)| text.replace(entity, letter))
}

/// Starts the page, or leaves it where it is. Returns the path of a login link.
pub fn link(lab: &Lab) -> (Visitor, String) {
    // Tests run side by side, and one that restarts its daemon must not lose the usual port to another.
    let port: &[&str] = if lab.ok(&["web", "status"])["listen"].is_null() { &["--listen", &own_port()] } else { &[] };
    let view = lab.ok(&[&["web", "start"], port].concat());
    let path = text(&view["url"]).strip_prefix(text(&view["address"])).unwrap().to_owned();
    (Visitor { listen: text(&view["listen"]).into(), cookie: String::new() }, path)
}

/// An address that no other test is given while its server is down: each test has a loopback host of its own.
pub fn own_port() -> String {
    let [a, b, c, ..] = uuid::Uuid::new_v4().into_bytes();
    let host = if cfg!(target_os = "linux") {
        format!("127.{}.{b}.{}", a.max(1), c.clamp(1, 254))
    } else {
        "127.0.0.1".into()
    };
    // The port is tried on another host, since a process that another test is starting may hold this socket for a moment.
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    format!("{host}:{port}")
}

impl Visitor {
    pub fn logged_in(lab: &Lab) -> Self {
        let (visitor, path) = link(lab);
        let cookie = visitor.get(&path).header("set-cookie").unwrap().split(';').next().unwrap().to_owned();
        Self { cookie, ..visitor }
    }

    /// `headers` come first, and replace the usual ones of the same name. One with an empty value is left out.
    pub fn open(&self, request: &str, headers: &[(&str, &str)], body: &str) -> BufReader<TcpStream> {
        let (origin, length) = (format!("http://{}", self.listen), body.len().to_string());
        let usual = [
            ("host", self.listen.as_str()),
            ("cookie", &self.cookie),
            ("origin", if request.starts_with("POST") { &origin } else { "" }),
            ("content-type", "application/x-www-form-urlencoded"),
            ("content-length", &length),
            ("connection", "close"),
        ];
        let all = headers.iter().chain(usual.iter().filter(|(name, _)| headers.iter().all(|(own, _)| own != name)));
        let head: String =
            all.filter(|(_, value)| !value.is_empty()).map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.listen).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(90))).unwrap();
        // A server that refuses a request need not read all of it.
        let _ = stream.write_all(format!("{request} HTTP/1.1\r\n{head}\r\n{body}").as_bytes());
        BufReader::new(stream)
    }

    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let mut all = Vec::new();
        let _ = self.open(request, headers, body).read_to_end(&mut all);
        let all = String::from_utf8(all).unwrap();
        let (head, body) = all.split_once("\r\n\r\n").unwrap_or_else(|| panic!("no reply to {request}: {all}"));
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &[], "")
    }

    #[track_caller]
    pub fn page(&self, path: &str) -> Reply {
        let reply = self.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.words());
        reply
    }

    pub fn post(&self, fields: &[(String, String)], typed: &[(&str, &str)]) -> Reply {
        let fields = fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).chain(typed.iter().copied());
        let body: Vec<String> =
            fields.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC))).collect();
        self.send("POST /do", &[], &body.join("&"))
    }

    /// Submits the form `id` of the page at `path`, and returns the outcome's words.
    #[track_caller]
    pub fn submit(&self, path: &str, id: &str, typed: &[(&str, &str)]) -> String {
        let reply = self.post(&self.page(path).form(id), typed);
        assert!(reply.body.contains("data-kind=\"done\""), "{id}: {}", reply.words());
        reply.words()
    }

    /// Submits a form that asks first, and asserts that asking has changed nothing. Returns the question.
    #[track_caller]
    pub fn confirm(&self, lab: &Lab, path: &str, id: &str, typed: &[(&str, &str)]) -> String {
        let outline = || {
            lab.ok(&["status"])["teams"][0]["plan"]["tasks"]
                .as_array()
                .map(|tasks| Vec::from_iter(tasks.iter().map(|task| task["status"].clone())))
        };
        let before = outline();
        let question = self.post(&self.page(path).form(id), typed);
        assert_eq!(outline(), before);
        let reply = self.post(&question.form("confirmation"), &[]);
        assert!(reply.body.contains("data-kind=\"done\""), "{id}: {}", reply.words());
        question.words()
    }
}

/// The data of a stream's next event, or `None` at its end.
pub fn next_event(stream: &mut BufReader<TcpStream>) -> Option<String> {
    stream.lines().map(Result::unwrap).find_map(|line| line.strip_prefix("data: ").map(Into::into))
}

/// What a scanner reads from the QR code in a command's output, drawn as a terminal with light text draws it.
pub fn scan(lab: &Lab, output: &str) -> String {
    let lines = output.lines().filter(|line| line.starts_with('█'));
    let row = |line: &str, lit: &str| {
        line.chars().flat_map(|cell| [if lit.contains(cell) { 255u8 } else { 0 }; 4]).collect::<Vec<_>>()
    };
    let rows: Vec<Vec<u8>> =
        lines.flat_map(|line| [row(line, "█▀"), row(line, "█▄")]).flat_map(|row| vec![row; 4]).collect();
    let picture = lab
        .write("code.pgm", [format!("P5 {} {} 255\n", rows[0].len(), rows.len()).into_bytes(), rows.concat()].concat());
    let read = lab.command("zbarimg", &["--quiet", "--raw", "--nodbus", picture.to_str().unwrap()]).output().unwrap();
    String::from_utf8(read.stdout).unwrap().trim().to_owned()
}
