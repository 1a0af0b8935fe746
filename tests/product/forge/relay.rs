//! An HTTP server between the product and a forge. It keeps every exchange, and can answer or lose any of them itself.

use std::{
    collections::BTreeMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: Value) -> Self {
        Self::text(status, &body.to_string()).with("content-type", "application/json")
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self { status, body: body.into(), ..Self::default() }.with("content-type", "text/plain")
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.insert(name.into(), value.to_string());
        self
    }
}

pub enum Fault {
    Answer(Response),
    /// The forge acts on the request, and the connection closes without a reply.
    LoseReply,
}

pub type Backend = Arc<dyn Fn(&Request) -> Response + Send + Sync>;
type Exchange = (Request, Option<Response>);
type Faults = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct Relay {
    pub url: String,
    /// Each request, with the forge's reply if it got that far.
    exchanges: Arc<Mutex<Vec<Exchange>>>,
    faults: Arc<Mutex<Faults>>,
}

impl Relay {
    pub fn start(backend: Backend) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            exchanges: Arc::default(),
            faults: Arc::new(Mutex::new(Box::new(|_| None))),
        };
        let own = relay.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (own, backend) = (own.clone(), backend.clone());
                thread::spawn(move || own.serve(stream, &backend));
            }
        });
        relay
    }

    pub fn set_faults(&self, faults: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.faults.lock().unwrap() = Box::new(faults);
    }

    pub fn exchanges(&self) -> Vec<(Request, Option<Response>)> {
        self.exchanges.lock().unwrap().clone()
    }

    pub fn count(&self, is_it: impl Fn(&Request) -> bool) -> usize {
        self.exchanges.lock().unwrap().iter().filter(|(request, _)| is_it(request)).count()
    }

    fn serve(&self, mut stream: TcpStream, backend: &Backend) -> Option<()> {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        let head: Vec<String> =
            (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let headers: BTreeMap<String, String> = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.into()))
            .collect();
        let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        let mut first = head.first()?.split(' ');
        let request = Request {
            method: first.next()?.into(),
            path: first.next()?.into(),
            headers,
            body: String::from_utf8(body).unwrap(),
        };

        let fault = self.faults.lock().unwrap()(&request);
        let real = (!matches!(fault, Some(Fault::Answer(_)))).then(|| backend(&request));
        self.exchanges.lock().unwrap().push((request, real.clone()));
        let Response { status, headers, body } = match fault {
            Some(Fault::Answer(response)) => response,
            Some(Fault::LoseReply) => return None,
            None => real?,
        };
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream
            .write_all(
                format!(
                    "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n{body}",
                    body.len()
                )
                .as_bytes(),
            )
            .ok()
    }
}
