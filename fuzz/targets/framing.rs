//! Any sandbox output decodes to the same frames for every chunk size.

#![cfg_attr(not(test), no_main)]

// The sandbox crate keeps its protocol private.
#[allow(dead_code)]
#[path = "../../executor/sandbox/src/protocol.rs"]
mod protocol;

use bytes::{Bytes, BytesMut};
use tokio_util::codec::Decoder;

use self::protocol::Reply;

#[cfg(not(test))]
libfuzzer_sys::fuzz_target!(|output: &[u8]| check_input(output));

pub fn check_input(output: &[u8]) {
    let expected_frames = decode_frames(output, usize::MAX);
    assert!(output.starts_with(&expected_frames.concat()));
    for chunk_size in [1, 7] {
        assert_eq!(decode_frames(output, chunk_size), expected_frames);
    }
    for frame in expected_frames {
        if let Some(Reply::Log(body) | Reply::Result(body)) = Reply::parse(frame.clone()) {
            let declared_length = u32::from_be_bytes(frame[1..5].try_into().unwrap());
            assert_eq!(body.len(), declared_length as usize);
        }
    }
}

/// Decodes `output` in chunks of `chunk_size` bytes, up to the first invalid frame.
fn decode_frames(output: &[u8], chunk_size: usize) -> Vec<Bytes> {
    let mut codec = Reply::create_codec();
    let mut buffer = BytesMut::new();
    let mut frames = Vec::new();
    for chunk in output.chunks(chunk_size) {
        buffer.extend_from_slice(chunk);
        loop {
            match codec.decode(&mut buffer) {
                Ok(Some(frame)) => frames.push(frame.freeze()),
                Ok(None) => break,
                Err(_) => return frames,
            }
        }
    }
    frames
}
