//! Raw frames, YUV4MPEG2 and arrays of frames.

use lenswatch::feed::FeedOptions;
use lenswatch::frame::Range;

use crate::files::{Folder, assert_refused, assert_says, npy, raw, read};

#[test]
fn padded_rows_give_the_fingerprint_of_packed_ones() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let mut padded = vec![0; 350_208];
    rng.fill(&mut padded);
    let (luma, chroma) = padded.split_at(512 * 456);
    let rows =
        luma.chunks(512).map(|row| &row[..456]).chain(chroma.chunks(256).map(|row| &row[..228]));
    let packed = folder.write("packed", rows.collect::<Vec<_>>().concat());
    let padded = folder.write("padded", padded);

    let options = raw("456x456:yuv420p");
    let with_stride = FeedOptions { stride: Some(512), ..options.clone() };
    assert_eq!(
        read(&[&padded], &with_stride)[0].fingerprint,
        read(&[&packed], &options)[0].fingerprint
    );
    assert_refused(&[&padded], &options, &["350208", "311904", "--stride"]);
}

#[test]
fn one_picture_agrees_in_every_order_of_bytes() {
    let folder = Folder::new();
    let halves = |left: &[u8], right: &[u8], across, rows| {
        [left.repeat(across), right.repeat(across)].concat().repeat(rows)
    };
    // Red and blue in limited-range BT.601.
    let ([y, u, v], [y2, u2, v2]) = ([81, 90, 240], [41, 240, 110]);
    let luma = halves(&[y], &[y2], 18, 24);
    let frames = [
        ("rgb24", halves(&[255, 0, 0], &[0, 0, 255], 18, 24)),
        ("bgr24", halves(&[0, 0, 255], &[255, 0, 0], 18, 24)),
        ("bgra", halves(&[0, 0, 255, 0], &[255, 0, 0, 9], 18, 24)),
        ("nv12", [luma.clone(), halves(&[u, v], &[u2, v2], 9, 12)].concat()),
        ("nv21", [luma, halves(&[v, u], &[v2, u2], 9, 12)].concat()),
        ("yuyv422", halves(&[y, u, y, v], &[y2, u2, y2, v2], 9, 24)),
    ];
    let seen = frames.map(|(format, bytes)| {
        read(&[&folder.write(format, bytes)], &raw(&format!("36x24:{format}"))).remove(0)
    });
    assert_eq!(seen[0].rgb[..3], [255, 0, 0]);
    assert!(seen.iter().all(|other| other.distance(&seen[0]) < 1.5));
    let unknown = "36x24:rgb565".parse::<lenswatch::source::RawFormat>().unwrap_err();
    assert_says(&unknown.to_string(), &["rgb565", "nv12"]);
}

#[test]
fn y4m_has_its_own_time_and_range() {
    let folder = Folder::new();
    let stream = |tags: &str| {
        let frame = [b"FRAME\n", &[16; 9][..], &[128; 8]].concat();
        folder.write(
            "a.y4m",
            [format!("YUV4MPEG2 W3 H3 {tags}\n").into_bytes(), frame.repeat(3)].concat(),
        )
    };
    let seen = read(&[&stream("F30000:1001 C420jpeg")], &FeedOptions::default());
    assert_eq!(Vec::from_iter(seen.iter().map(|seen| seen.millis.unwrap())), [0, 33, 67]);
    assert_eq!(seen[0].rgb[0], 0);
    let seen = read(&[&stream("F0:0 XCOLORRANGE=FULL")], &FeedOptions::default());
    assert_eq!((seen[0].millis, seen[0].rgb[0]), (None, 16));
    let full = FeedOptions { range: Some(Range::Full), ..FeedOptions::default() };
    assert_eq!(read(&[&stream("F1:1")], &full)[0].rgb[0], 16);
    assert_refused(&[&stream("C420p10")], &full, &["420p10", "-pix_fmt"]);
    assert_refused(&[&stream("C422")], &full, &["frame 1", "FRAME"]);
}

#[test]
fn time_runs_on_through_several_sources() {
    let file = Folder::new();
    let two = file.write("two", [7; 2]);
    let seen = read(&[&two, &two], &FeedOptions { fps: Some(0.5), ..raw("1x1:gray") });
    let marks = Vec::from_iter(seen.iter().map(|seen| (seen.millis.unwrap(), seen.starts_source)));
    assert_eq!(marks, [(0, true), (2000, false), (4000, true), (6000, false)]);
}

#[test]
fn arrays_of_frames_are_read_in_either_order() {
    let folder = Folder::new();
    let value = |n: u8, y: u8, x: u8, c: u8| n * 100 + y * 20 + x * 4 + c;
    let by_row = (0..48).map(|i| value(i / 24, i / 12 % 2, i / 3 % 4, i % 3));
    let by_column = (0..48).map(|i| value(i % 2, i / 2 % 2, i / 4 % 4, i / 16));
    let expected = Vec::from_iter(by_row);
    for (is_fortran, data) in [(false, expected.clone()), (true, by_column.collect())] {
        let file = folder.write("a.npy", npy("|u1", &[2, 2, 4, 3], is_fortran, &data));
        let seen = read(&[&file], &FeedOptions::default());
        assert_eq!([&seen[0].rgb[..], &seen[1].rgb].concat(), expected);
    }
}

#[test]
fn what_is_no_frame_is_refused_with_its_cause() {
    let (folder, none) = (Folder::new(), FeedOptions::default());
    let cases: [(&str, Vec<u8>, &[&str]); 9] = [
        ("a.npy", npy("<f4", &[1, 2, 2, 3], false, &[0; 48]), &["uint8"]),
        ("a.npy", npy("|u1", &[1, 3, 8, 8], false, &[0; 192]), &["transpose"]),
        ("a.npy", npy("|u1", &[9, 8, 8, 3], false, &[0; 192]), &["cut short"]),
        ("a.npy", npy("|u1", &[1 << 40, 1 << 40, 8], false, &[]), &["a.npy"]),
        ("a.npy", npy("|u1", &[0, 8, 8], false, &[]), &["empty"]),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), &["limit"]),
        ("a.y4m", b"YUV4MPEG2 W99999 H99999\n".to_vec(), &["99999x99999", "limit"]),
        ("a.yuv", vec![0; 9], &["--raw"]),
        ("a.csv", b"1,2\n".to_vec(), &["table", "--logits"]),
    ];
    for (name, content, words) in cases {
        assert_refused(&[&folder.write(name, content)], &none, words);
    }
    assert_refused(&[&folder.path("absent.mp4")], &none, &["absent.mp4", "No such file"]);
    assert_refused(&[], &none, &["name a SOURCE"]);
}
