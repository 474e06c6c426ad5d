//! Web servers on loopback.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex};

use site_agent_providers::http::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

#[derive(Debug, Clone)]
pub struct RecordedRequest {
    pub method: String,
    pub path: String,
    /// The header lines, in lower case.
    pub head: String,
    pub body: String,
}

type Handler = dyn Fn(&RecordedRequest) -> Vec<u8> + Send + Sync;

#[derive(Clone)]
pub struct TestServer {
    pub port: u16,
    requests: Arc<Mutex<Vec<RecordedRequest>>>,
}

impl TestServer {
    /// Writes the bytes that `handler` returns and keeps the connection open, so a partial response
    /// stalls.
    pub async fn serve(
        handler: impl Fn(&RecordedRequest) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind((LOOPBACK, 0)).await.unwrap();
        let web_server =
            Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let server = web_server.clone();
        let handler = Arc::new(handler);
        tokio::spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(
                    server.clone().serve_connection(BufReader::new(socket), handler.clone()),
                );
            }
        });
        web_server
    }

    async fn serve_connection(
        self,
        mut socket: BufReader<TcpStream>,
        handler: Arc<Handler>,
    ) -> Option<()> {
        loop {
            let mut head = String::new();
            while socket.read_line(&mut head).await.ok()? > 2 {}
            let mut tokens = head.split(' ').map(str::to_owned);
            let method = tokens.next()?;
            let path = tokens.next()?;
            let head = head.to_lowercase();
            let length = head.lines().find_map(|line| line.strip_prefix("content-length: "));
            let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
            socket.read_exact(&mut body).await.ok()?;
            let request =
                RecordedRequest { method, path, head, body: String::from_utf8(body).unwrap() };
            self.requests.lock().unwrap().push(request.clone());
            socket.write_all(&handler(&request)).await.ok()?;
        }
    }

    pub fn url(&self, host: &str, path: &str) -> Url {
        format!("http://{host}:{}{path}", self.port).parse().unwrap()
    }

    pub fn get_requests(&self) -> Vec<RecordedRequest> {
        self.requests.lock().unwrap().clone()
    }

    /// Returns each request's method and path, such as `GET /about`.
    #[cfg(feature = "axe")]
    pub fn get_request_lines(&self) -> Vec<String> {
        self.get_requests()
            .iter()
            .map(|request| format!("{} {}", request.method, request.path))
            .collect()
    }
}

/// `headers` end in a line break, if there are any.
pub fn build_raw_response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let length = body.len();
    [format!("HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\n\r\n").as_bytes(), body]
        .concat()
}

pub fn build_ok_response(content_type: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    build_raw_response(200, &format!("content-type: {content_type}\r\n"), body)
}

pub fn build_redirect(location: impl std::fmt::Display) -> Vec<u8> {
    build_raw_response(302, &format!("location: {location}\r\n"), "")
}
