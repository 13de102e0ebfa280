//! As much of Kafka's wire protocol as the proxy needs.

use std::io::{self, Read, Write};
use std::net::TcpStream;

/// Requests by their API keys. All but the first are those of a transaction.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Api {
    /// Takes part in a rebalance.
    JoinGroup = 11,
    /// Fences earlier producers, before the first one.
    InitProducerId = 22,
    /// Opens it, before any record is sent.
    AddPartitionsToTxn = 24,
    /// Comes when all its records are stored, and before its offsets are.
    AddOffsetsToTxn = 25,
    /// Commits or aborts it.
    EndTxn = 26,
}

/// From this version on, each request of a transaction has a layout that is not read here.
const FLEXIBLE_VERSION: i16 = 3;

/// A request or a response, with its length in front.
pub(super) struct Frame(Vec<u8>);

impl Frame {
    pub(super) fn read(mut from: &TcpStream) -> io::Result<Self> {
        let mut length = [0; 4];
        from.read_exact(&mut length)?;
        let mut bytes = vec![0; 4 + u32::from_be_bytes(length) as usize];
        bytes[..4].copy_from_slice(&length);
        from.read_exact(&mut bytes[4..])?;
        Ok(Self(bytes))
    }

    pub(super) fn write(&self, mut to: &TcpStream) -> io::Result<()> {
        to.write_all(&self.0)
    }

    /// Whether it is this request. Of those that end a transaction, only commits count.
    pub(super) fn is(&self, api: Api) -> bool {
        self.short(4) == api as i16 && (!matches!(api, Api::EndTxn) || self.0.last() == Some(&1))
    }

    /// Of a request. It follows the length, the key, the version, the correlation id and the client id.
    pub(super) fn transactional_id(&self) -> &[u8] {
        assert!(self.short(6) < FLEXIBLE_VERSION, "the client speaks a version that the proxy does not");
        self.string(14 + self.string(12).len())
    }

    /// Of the response to `EndTxn`. It follows the length, the correlation id and the throttle time.
    pub(super) fn error_code(&self) -> i16 {
        self.short(12)
    }

    /// Replaces the ports in a response. In each one that names a broker, the port follows the host.
    pub(super) fn redirect(&mut self, routes: &[(u16, u16)]) {
        const HOST: &[u8] = b"127.0.0.1\0\0";
        // Brokers come first in metadata, and last in other responses. Between them may lie megabytes of records.
        const EDGE: usize = 256;
        let end = self.0.len().saturating_sub(HOST.len() + 1);
        for at in (0..end.min(EDGE)).chain(end.saturating_sub(EDGE).max(EDGE)..end) {
            if self.0[at] == HOST[0] && self.0[at..].starts_with(HOST) {
                let port = &mut self.0[at + HOST.len()..][..2];
                if let Some((_, proxy)) = routes.iter().find(|(broker, _)| broker.to_be_bytes() == *port) {
                    port.copy_from_slice(&proxy.to_be_bytes());
                }
            }
        }
    }

    fn short(&self, at: usize) -> i16 {
        i16::from_be_bytes([self.0[at], self.0[at + 1]])
    }

    fn string(&self, at: usize) -> &[u8] {
        &self.0[at + 2..][..self.short(at).max(0) as usize]
    }
}
