//! Long timeouts on real sockets. Tokio's paused clock alone would auto-advance to the next timer
//! during I/O.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use tokio::time::advance;

/// Pauses the clock. It then advances 1 ms per 10 ms of real time, plus what [`advance_seconds`]
/// adds.
pub fn pause_clock() {
    tokio::time::pause();
    // Auto-advance is disabled while a blocking task runs.
    let (sender, receiver) = std::sync::mpsc::channel::<()>();
    spawn_blocking(move || receiver.recv());
    tokio::spawn(async move {
        let _sender = sender;
        loop {
            advance_after_io(Duration::from_millis(1)).await;
        }
    });
}

async fn advance_after_io(duration: Duration) {
    spawn_blocking(|| std::thread::sleep(Duration::from_millis(10))).await.unwrap();
    advance(duration).await;
}

/// Advances one second at a time, so that work started by one timer runs before the next fires.
pub async fn advance_seconds(seconds: u64) {
    for _ in 0..seconds {
        advance_after_io(Duration::from_secs(1)).await;
    }
}

/// Starts a TCP relay to `server` that delays its first connection by `seconds`, and returns its
/// address.
pub async fn start_delayed_relay(seconds: u64, server: SocketAddr) -> SocketAddr {
    let listener = TcpListener::bind((crate::web::LOOPBACK, 0)).await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(async move {
        let mut delay_seconds = seconds;
        while let Ok((mut client_socket, _)) = listener.accept().await {
            advance_seconds(std::mem::take(&mut delay_seconds)).await;
            let mut server_socket = TcpStream::connect(server).await.unwrap();
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut client_socket, &mut server_socket).await
            });
        }
    });
    address
}
