//! Measures how much of each request a provider's prompt cache could serve.

use hyper::body::Bytes;

#[derive(Default)]
pub struct PrefixStats {
    previous_request: Bytes,
    shared_bytes: usize,
    total_bytes: usize,
}

impl PrefixStats {
    pub fn record_request(&mut self, request: Bytes) {
        self.shared_bytes +=
            self.previous_request.iter().zip(&request).take_while(|(old, new)| old == new).count();
        self.total_bytes += request.len();
        self.previous_request = request;
    }

    pub fn get_shared_percent(&self) -> f64 {
        100.0 * self.shared_bytes as f64 / self.total_bytes as f64
    }
}
