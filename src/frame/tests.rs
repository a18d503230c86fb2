use fearless_simd::Level;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn scan(layout: Layout, bytes: &[u8], ignore: &[Region]) -> Fingerprint {
    Scanner::new(ignore).scan(&Frame::new(layout, bytes).unwrap())
}

pub(super) fn random_bytes(len: usize, seed: u64) -> Vec<u8> {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    core::iter::successors(Some(seed), next)
        .skip(2)
        .take(len)
        .map(|state| (state >> 56) as u8)
        .collect()
}

/// The moments by their definition, of the pixels that `keep` accepts.
fn naive_moments(frame: &Frame, keep: impl Fn(usize, usize) -> bool) -> Vec<f32> {
    let (width, height) = (frame.layout().width() as usize, frame.layout().height() as usize);
    let band = |side: usize, index: usize| {
        let sizes = [0, 1, 2].map(|band| side / 3 + usize::from(band < side % 3));
        let start: usize = sizes[..index].iter().sum();
        start..start + sizes[index]
    };
    let mut moments = Vec::new();
    for (cell, channel) in (0..27).map(|index| (index / 3, index % 3)) {
        let points =
            band(height, cell / 3).flat_map(|y| band(width, cell % 3).map(move |x| (x, y)));
        let value = |(x, y)| f64::from(frame.rgb_row(y).at(x)[channel]) / 255.0;
        let values: Vec<f64> = points.filter(|&(x, y)| keep(x, y)).map(value).collect();
        let count = values.len().max(1) as f64;
        let mean = values.iter().sum::<f64>() / count;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
        moments.extend([mean as f32, variance.sqrt() as f32]);
    }
    moments
}

fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// Every level that this CPU can run.
pub(super) fn levels() -> Vec<Level> {
    let mut levels = vec![simd_level(), Level::baseline()];
    levels.dedup_by_key(|level| core::mem::discriminant(level));
    #[cfg(target_arch = "x86_64")]
    levels.extend(simd_level().as_avx2().map(Level::Avx2));
    levels
}

fn any_layout(formats: &'static [PixelFormat]) -> impl Strategy<Value = Layout> {
    let width = prop_oneof![1..70u32, 300..700u32];
    (width, 1..90u32, prop::sample::select(formats), 0..9usize).prop_map(
        |(w, h, format, padding)| {
            let layout = Layout::new(w, h, format).unwrap();
            layout.with_stride(layout.stride() + padding).unwrap()
        },
    )
}

/// A colourful picture in any format, from the definition of BT.601 and not from the code above.
fn picture(width: usize, height: usize, format: PixelFormat, padding: usize) -> (Layout, Vec<u8>) {
    let layout = Layout::new(width as u32, height as u32, format).unwrap();
    let layout = layout.with_stride(layout.stride() + padding).unwrap();
    let mut bytes = random_bytes(layout.byte_len(), padding as u64);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let shade = ((x / 4 * 7 + y / 6 * 13) % 50) as f32;
        let [r, g, b] = if x < width / 2 { [180.0, 30.0, 20.0] } else { [20.0, 40.0, 190.0] }
            .map(|v| v + shade);
        let luma = 0.299 * r + 0.587 * g + 0.114 * b;
        let [u, v] = [(b - luma) / 1.772, (r - luma) / 1.402].map(|c| 128.0 + c * 224.0 / 255.0);
        let values = if layout.yuv_to_rgb().is_some() {
            [16.0 + luma * 219.0 / 255.0, u, v]
        } else {
            [r, g, b]
        };
        for (channel, value) in layout.channels().iter().zip(values) {
            let row = channel.plane.start + (y >> channel.plane.down) * channel.plane.stride;
            bytes[row + channel.offset + (x >> channel.across) * channel.step] =
                value.round() as u8;
        }
    }
    (layout, bytes)
}

#[test]
fn matches_the_published_check_vector() {
    let pixel = |x: i32, y: i32| [31 * x + 7 * y, 5 * x * y, 255 - 9 * x - 13 * y].map(|v| v as u8);
    let bytes: Vec<u8> = (0..56).flat_map(|index| pixel(index % 8, index / 8)).collect();
    let moments = scan(Layout::new(8, 7, PixelFormat::Rgb24).unwrap(), &bytes, &[]).moments();
    let first =
        [0.149_02, 0.101_759, 0.019_608, 0.026_144, 0.913_726, 0.050_627, 0.513_726, 0.101_759];
    assert!(largest_gap(&moments[..8], &first) < 1e-6);
    assert!(largest_gap(&moments[52..], &[0.490_196, 0.031_003]) < 1e-6);
    assert_eq!(Feature(0).to_string(), "top_left.red.mean");
    assert_eq!(Feature(53).to_string(), "bottom_right.blue.std");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rgb_moments_equal_the_naive_ones(layout in any_layout(&PixelFormat::ALL[..8]), seed: u64) {
        let bytes = random_bytes(layout.byte_len(), seed);
        let naive = naive_moments(&Frame::new(layout, &bytes).unwrap(), |_, _| true);
        prop_assert!(largest_gap(&scan(layout, &bytes, &[]).moments(), &naive) < 1e-6);
    }

    #[test]
    fn every_instruction_set_gives_the_same_fingerprint(layout in any_layout(&PixelFormat::ALL), seed: u64) {
        let bytes = random_bytes(layout.byte_len(), seed);
        let expected = scan(layout, &bytes, &[]);
        for level in levels() {
            let mut scanner = Scanner::new(&[]);
            scanner.level = level;
            prop_assert_eq!(&scanner.scan(&Frame::new(layout, &bytes).unwrap()), &expected);
        }
    }

    #[test]
    fn vector_sums_equal_plain_ones(period in 1..5usize, units in 1..6000usize, rows in 1..12usize, seed: u64) {
        let bytes = random_bytes(period * units * rows, seed);
        let area = sums::Rectangle { bytes: &bytes, stride: period * units, rows, len: period * units, period };
        let mut plain = [sums::Sums { count: (units * rows) as u64, ..Default::default() }; 4];
        sums::add_plainly(area, &mut plain);
        for level in levels() {
            let mut found = [sums::Sums::default(); 4];
            sums::sum(level, area, &mut found);
            prop_assert_eq!(&found[..period], &plain[..period]);
        }
    }

    #[test]
    fn rows_give_the_same_fingerprint_as_the_whole_frame(layout in any_layout(&PixelFormat::ALL), at_once in 1..9usize, seed: u64) {
        let bytes = random_bytes(layout.byte_len(), seed);
        let ignore = ["10,20,30,15".parse().unwrap()];
        let mut scanner = Scanner::new(&ignore);
        if layout.byte_len() > layout.stride() * layout.height() as usize {
            prop_assert_eq!(scanner.begin(layout), Err(FrameError::Planar));
        } else {
            scanner.begin(layout).unwrap();
            for rows in bytes.chunks(at_once * layout.stride()) {
                prop_assert_eq!(scanner.finish().err(), Some(FrameError::Rows));
                scanner.rows(rows).unwrap();
            }
            prop_assert_eq!(scanner.rows(&bytes[..layout.stride()]), Err(FrameError::Rows));
            prop_assert_eq!(scanner.finish().unwrap(), &scan(layout, &bytes, &ignore));
        }
    }
}

#[test]
fn a_large_plain_frame_overflows_no_lane() {
    let layout = Layout::new(MAX_SIDE, 600, PixelFormat::Rgb24).unwrap();
    // White has the largest sum, and middle grey the largest shortfall.
    for level in [255, 127] {
        let fingerprint = scan(layout, &vec![level; layout.byte_len()], &[]);
        assert_eq!(fingerprint.cells, [[[f32::from(level) / 255.0, 0.0]; 3]; 9]);
    }
}

#[test]
fn one_picture_measures_the_same_in_every_colour_format() {
    let (layout, bytes) = picture(648, 360, PixelFormat::Rgb24, 0);
    let expected = scan(layout, &bytes, &[]);
    for format in PixelFormat::ALL.into_iter().filter(|format| !format.name().starts_with("gray")) {
        let (layout, bytes) = picture(648, 360, format, 0);
        let actual = scan(layout, &bytes, &[]);
        let gap = largest_gap(&actual.moments(), &expected.moments());
        assert!(gap < 0.015, "{format}: {gap}");
        let mut points = actual.sketch.as_flattened().iter().zip(expected.sketch.as_flattened());
        assert!(points.all(|(a, b)| a.abs_diff(*b) <= 2), "{format}");
        let ratio = actual.tiles[2][1].bend[0] / expected.tiles[2][1].bend[0];
        assert!((0.9..1.1).contains(&ratio), "{format}: {ratio}");
    }
}

#[test]
fn formats_have_the_byte_order_of_their_names() {
    let red = |format: &str, bytes: &[u8]| {
        let layout = Layout::new(2, 1, format.parse().unwrap()).unwrap();
        let [r, g, b] = Frame::new(layout, bytes).unwrap().rgb_row(0).at(1);
        assert!(r > 250 && g < 4 && b < 4, "{format}");
    };
    red("rgb24", &[0, 0, 0, 255, 0, 0]);
    red("bgr24", &[0, 0, 0, 0, 0, 255]);
    red("bgra", &[0, 0, 0, 0, 0, 0, 255, 9]);
    red("nv12", &[0, 81, 90, 240]);
    red("nv21", &[0, 81, 240, 90]);
    red("yuv420p", &[0, 81, 90, 240]);
    red("yuyv422", &[0, 90, 81, 240]);
    red("uyvy422", &[90, 0, 240, 81]);
    assert_eq!("p010le".parse::<PixelFormat>(), Err(FrameError::UnknownFormat));
}

#[test]
fn padding_changes_nothing_and_a_wrong_length_is_refused() {
    let (packed, bytes) = picture(456, 456, PixelFormat::Yuv420p, 0);
    let (padded, padded_bytes) = picture(456, 456, PixelFormat::Yuv420p, 56);
    assert_eq!(scan(padded, &padded_bytes, &[]), scan(packed, &bytes, &[]));
    let refusal = FrameError::Length { expected: 350_208, actual: 311_904 };
    assert_eq!(Frame::new(padded, &bytes).err(), Some(refusal));
}

#[test]
fn ignored_regions_leave_no_trace() {
    let ignore: [Region; 2] = ["0,0,40,10", "30%, 5%, 20%, 50%"].map(|text| text.parse().unwrap());
    let inside = |x: usize, y: usize| {
        (x < 160 && y < 20) || ((120..200).contains(&x) && (10..110).contains(&y))
    };
    let (layout, mut bytes) = picture(400, 200, PixelFormat::Rgb24, 0);
    let before = scan(layout, &bytes, &ignore);
    let naive = naive_moments(&Frame::new(layout, &bytes).unwrap(), |x, y| !inside(x, y));
    assert!(largest_gap(&before.moments(), &naive) < 1e-6);
    for (_, byte) in bytes.iter_mut().enumerate().filter(|(at, _)| inside(at / 3 % 400, at / 1200))
    {
        *byte = !*byte;
    }
    assert_eq!(scan(layout, &bytes, &ignore), before);
    assert_ne!(scan(layout, &bytes, &[]).cells, before.cells);
}

#[test]
fn a_region_needs_four_percentages_and_an_area() {
    for text in
        ["", "1,2,3", "1,2,3,4,5", "0,0,640,40", "0,0,0,5", "100,0,5,5", "a,b,c,d", "nan,0,1,1"]
    {
        assert_eq!(text.parse::<Region>(), Err(FrameError::Region), "{text}");
    }
}
