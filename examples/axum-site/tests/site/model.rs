//! A Chat Completions server on loopback.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

pub const FIRST_HALF: &str = "The answer is";
pub const ANSWER: &str = "The answer is forty-two.";

/// A mock model whose first response stalls halfway and stays open. Later responses complete.
pub struct StallingModel {
    pub url: String,
}

impl StallingModel {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (index, mut socket) in listener.incoming().flatten().enumerate() {
                let (text, finish_reason) =
                    if index == 0 { (FIRST_HALF, None) } else { (ANSWER, Some("stop")) };
                let choice =
                    json!({"index": 0, "delta": {"content": text}, "finish_reason": finish_reason});
                let terminator = finish_reason.map_or("", |_| "data: [DONE]\n\n");
                let head =
                    "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close";
                assert!(socket.read(&mut [0; 16]).unwrap() > 0);
                write!(
                    socket,
                    "{head}\r\n\r\ndata: {}\n\n{terminator}",
                    json!({"choices": [choice]})
                )
                .unwrap();
                if finish_reason.is_some() {
                    socket.shutdown(std::net::Shutdown::Write).unwrap();
                }
                // Closing with the request unread would reset the connection.
                std::thread::spawn(move || std::io::copy(&mut socket, &mut std::io::sink()));
            }
        });
        Self { url }
    }
}
