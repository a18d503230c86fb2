//! The socket that apps push to.

use std::fs::File;
use std::io::{IoSlice, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;

use lenswatch::feed::{Feed, FeedOptions};
use lenswatch::frame::{Layout, PixelFormat};
use lenswatch::outputs::{Classes, Detection, Outputs, Scale};
use lenswatch::source::sidecar::wire::{self, Header};
use rustix::net::{
    self, AddressFamily, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
    SocketType,
};

use crate::files::{Folder, Seen, assert_refused, next, open};

pub struct App(OwnedFd);

impl App {
    pub fn connect(folder: &Folder) -> Option<Self> {
        let socket = net::socket_with(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            net::SocketFlags::CLOEXEC,
            None,
        )
        .unwrap();
        let address = net::SocketAddrUnix::new(folder.path("s")).unwrap();
        net::connect(&socket, &address).ok().map(|()| Self(socket))
    }

    fn send_bytes(&self, packet: &[u8], files: &[BorrowedFd]) {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(files));
        net::sendmsg(&self.0, &[IoSlice::new(packet)], &mut control, SendFlags::empty()).unwrap();
    }

    fn send(&self, mut header: Header, outputs: Option<Outputs>, files: &[BorrowedFd]) {
        let mut packet = Vec::new();
        wire::encode(&mut header, outputs, &mut packet).unwrap();
        self.send_bytes(&packet, files);
    }

    /// As a grey frame of 8×8.
    pub fn send_frame(&self, pixels: &[u8]) {
        let mut memory =
            File::from(rustix::fs::memfd_create("frame", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
        memory.write_all(pixels).unwrap();
        self.send(frame_header(), None, &[memory.as_fd()]);
    }

    pub fn await_acknowledgement(&self) {
        assert_eq!(net::recv(&self.0, &mut [0; 8], RecvFlags::empty()).unwrap().0, 1);
    }
}

fn frame_header() -> Header {
    Header {
        frame: Some(Layout::new(8, 8, PixelFormat::Gray).unwrap().into()),
        ..Header::default()
    }
}

fn scores(scores: &[f32]) -> Option<Outputs<'_>> {
    Some(Outputs::Classes(Classes {
        scores,
        scale: Scale::Logits,
        embedding: None,
        variances: None,
    }))
}

fn listen(folder: &Folder) -> (Feed, App) {
    let feed = open(&[&format!("unix:{}", folder.path("s"))], &FeedOptions::default()).unwrap();
    (feed, App::connect(folder).unwrap())
}

fn take(feed: &mut Feed) -> Seen {
    next(feed).unwrap().unwrap()
}

#[test]
fn a_packet_written_from_the_manual_is_understood() {
    let folder = Folder::new();
    let (mut feed, app) = listen(&folder);
    let header = br#"{"scores":2,"embedding":1,"variances":2,"model_id":"v2","context":"cans","label":1,"dropped":3,"new":[]}"#;
    let numbers = [1f32, 2., 3., 4., 5.].map(f32::to_le_bytes).concat();
    app.send_bytes(
        &[b"LWSC\x01\0\0\0", &[header.len() as u8, 0, 0, 0][..], header, &numbers].concat(),
        &[],
    );
    let seen = take(&mut feed);
    assert_eq!(
        [seen.scores, seen.embedding, seen.variances],
        [vec![1., 2.], vec![3.], vec![4., 5.]]
    );
    assert_eq!((seen.model_id.unwrap(), seen.context.unwrap()), ("v2".into(), "cans".into()));
    assert_eq!((seen.label, feed.dropped()), (Some(1), 3));

    let boxes = [Detection { class: 7, score: 0.5, bounds: [1., 2., 3., 4.] }];
    for boxes in [&boxes[..], &[]] {
        app.send(Header::default(), Some(Outputs::Detections(boxes)), &[]);
        assert_eq!(take(&mut feed).detections.unwrap(), boxes);
    }
}

#[test]
fn a_hiccup_loses_no_frame_and_a_backlog_gives_way_to_the_newest() {
    let folder = Folder::new();
    let (mut feed, app) = listen(&folder);
    (0..3).for_each(|level| app.send_frame(&[level; 64]));
    assert_eq!([(); 3].map(|()| take(&mut feed).rgb[0]), [0, 1, 2]);
    (3..9).for_each(|level| app.send_frame(&[level; 64]));
    assert_eq!((take(&mut feed).rgb[0], feed.dropped()), (8, 5));
    (0..9).for_each(|_| app.await_acknowledgement());
}

#[test]
fn each_app_has_its_own_order_of_classes_and_may_leave_at_once() {
    let folder = Folder::new();
    let (mut feed, first) = listen(&folder);
    let named = |names: [&str; 2]| Header {
        class_names: Some(names.map(String::from).into()),
        ..Header::default()
    };
    first.send(named(["cat", "dog"]), scores(&[1., 2.]), &[]);
    assert_eq!(take(&mut feed).scores, [1., 2.]);

    let second = App::connect(&folder).unwrap();
    second.send_frame(&[0; 64]);
    take(&mut feed);
    second.send(named(["dog", "cat"]), scores(&[4., 3.]), &[]);
    second.send(Header::default(), scores(&[6., 5.]), &[]);
    drop(second);
    assert_eq!([(); 2].map(|()| take(&mut feed).scores), [[3., 4.], [5., 6.]]);
    first.send(Header::default(), scores(&[7., 8.]), &[]);
    assert_eq!(take(&mut feed).scores, [7., 8.]);
}

#[test]
fn bad_packets_are_counted_and_the_next_good_one_arrives() {
    let folder = Folder::new();
    let (mut feed, app) = listen(&folder);
    app.send_bytes(b"hello", &[]);
    app.send_bytes(b"LWSC\x02\0\0\0\x02\0\0\0{}", &[]);
    app.send_bytes(b"LWSC\x01\0\0\0\x0c\0\0\0{\"scores\":9}", &[]);
    app.send(frame_header(), None, &[]);
    app.send(frame_header(), None, &[std::io::pipe().unwrap().0.as_fd()]);
    app.send_frame(&[0; 63]);
    app.send_frame(&[9; 64]);
    assert_eq!((take(&mut feed).rgb[0], feed.dropped()), (9, 6));
    (0..3).for_each(|_| app.await_acknowledgement());
}

#[test]
fn the_socket_is_for_its_owner_and_group_and_replaces_only_a_dead_one() {
    let (folder, none) = (Folder::new(), FeedOptions::default());
    let (path, source) = (folder.path("s"), format!("unix:{}", folder.path("s")));
    let dead = net::socket_with(
        AddressFamily::UNIX,
        SocketType::SEQPACKET,
        net::SocketFlags::CLOEXEC,
        None,
    )
    .unwrap();
    net::bind(dead, &net::SocketAddrUnix::new(&path).unwrap()).unwrap();
    let (feed, _) = listen(&folder);
    assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o660);
    assert_refused(&[&source], &none, &["another program"]);
    drop(feed);
    assert!(!std::fs::exists(&path).unwrap());
    folder.write("s", "precious");
    assert_refused(&[&source], &none, &["no socket"]);
    assert_eq!(std::fs::read(path).unwrap(), b"precious");
}
