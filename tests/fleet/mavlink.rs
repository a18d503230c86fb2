//! What a ground station receives.

use std::net::UdpSocket;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use lenswatch::integrations::{Mavlink, MavlinkConfig};
use lenswatch::message::StateMessage;

use crate::common::output;
use crate::harness::PATIENCE;
use crate::samples::{raised, state};

pub struct GroundStation(UdpSocket);

impl GroundStation {
    pub fn new() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> String {
        self.0.local_addr().unwrap().to_string()
    }

    fn vehicle(&self) -> Mavlink {
        Mavlink::start(&MavlinkConfig { address: self.address(), ..Default::default() }).unwrap()
    }

    fn frame(&self) -> Vec<u8> {
        let mut buffer = [0; 300];
        let length = self.0.recv(&mut buffer).unwrap();
        buffer[..length].to_vec()
    }

    /// It lies between the header with the severity, and the checksum.
    pub fn text(&self) -> String {
        let frame = self.frame();
        String::from_utf8(frame[11..frame.len() - 2].to_vec()).unwrap()
    }
}

fn blurred(message: &str) -> StateMessage {
    let mut event = raised("too_blurry", 1);
    event.account.message = message.into();
    state(&[event], 1)
}

#[test]
fn a_long_text_is_cut_on_a_character_with_the_fault_first() {
    let station = GroundStation::new();
    let filler = "x".repeat(37);
    station.vehicle().show(&blurred(&format!("{filler}é and nineteen more")));
    assert_eq!(station.text(), format!("Too blurry: {filler}"));
}

#[test]
fn a_fault_that_toggles_is_told_once_a_second_and_ends_as_it_stands() {
    let (station, began) = (GroundStation::new(), Instant::now());
    let vehicle = station.vehicle();
    for _ in 0..12 {
        for state in [blurred("Wipe it."), state(&[], 2)] {
            vehicle.show(&state);
            thread::sleep(Duration::from_millis(50));
        }
    }
    drop(vehicle);
    // One at the start, and up to two as it stops.
    let allowed = began.elapsed().as_secs() as usize + 3;
    station.0.send_to(&[0; 13], station.address()).unwrap();
    let texts =
        Vec::from_iter(std::iter::repeat_with(|| station.text()).take_while(|it| !it.is_empty()));
    assert!(texts.len() <= allowed, "{texts:?}");
    assert_eq!(texts[0], "Too blurry: Wipe it.");
    assert_eq!(texts[texts.len() - 1], "Too blurry: cleared");
}

#[test]
#[ignore = "needs python3 with pymavlink"]
fn pymavlink_decodes_the_status_text() {
    const DECODER: &str = "
import sys
from pymavlink.dialects.v20.common import MAVLink
for m in MAVLink(None).parse_buffer(sys.stdin.buffer.read()):
    print(m.get_type(), m.get_srcSystem(), m.get_srcComponent(), m.get_seq(), m.severity, m.id, m.text)";
    let station = GroundStation::new();
    let vehicle = station.vehicle();
    let mut frames = Vec::new();
    for state in [state(&[raised("too_blurry", 1)], 1), state(&[], 2), blurred(&"x".repeat(70))] {
        vehicle.show(&state);
        frames.extend(station.frame());
    }
    let decoded = output(Command::new("python3").args(["-c", DECODER]), &frames);
    let expected = [
        "STATUSTEXT 1 191 0 3 0 Too blurry: Sharpness is 12 % of normal.",
        "STATUSTEXT 1 191 1 6 0 Too blurry: cleared",
        &format!("STATUSTEXT 1 191 2 3 0 Too blurry: {}", "x".repeat(38)),
    ];
    assert_eq!(
        Vec::from_iter(str::from_utf8(&decoded.stdout).unwrap().lines()),
        expected,
        "{decoded:?}"
    );
}
