//! Images and folders of them.

use image::{ImageBuffer, ImageFormat, Luma, Rgb, RgbImage, Rgba};
use lenswatch::feed::{FeedOptions, Step};

use crate::files::{Folder, assert_refused, drain, encoded, open, png, read};

fn grey(level: u8) -> Vec<u8> {
    png(1, 1, &[level; 3])
}

fn jpeg() -> Vec<u8> {
    let dark_left = |x, _| Rgb([if x < 32 { 0 } else { 255 }; 3]);
    encoded(RgbImage::from_fn(64, 32, dark_left), ImageFormat::Jpeg)
}

#[test]
fn a_folder_is_read_in_natural_order_without_hidden_or_other_files() {
    let folder = Folder::new();
    let names = ["a/2.png", "a/10.PNG", "a b/1.png", "B1.jpg", "b2.png", "b10.png"];
    for name in names.iter().chain(&["._b1.png", ".cache/1.png", "notes.txt"]) {
        folder.write(name, grey(0));
    }
    let seen = read(&[&folder.path("")], &FeedOptions::default());
    assert_eq!(Vec::from_iter(seen.iter().map(|seen| &seen.name)), names);
}

#[test]
fn more_images_than_are_decoded_ahead_keep_their_order() {
    let folder = Folder::new();
    for index in 0..600 {
        folder.write(&format!("{index}.png"), grey(index as u8));
    }
    let seen = read(&[&folder.path("")], &FeedOptions::default());
    assert!(seen.iter().map(|seen| seen.rgb[0]).eq((0..600).map(|index| index as u8)));
}

#[test]
fn transparency_is_laid_on_white_and_deep_samples_are_rounded() {
    let folder = Folder::new();
    folder.write(
        "1.png",
        encoded(ImageBuffer::from_pixel(1, 1, Rgba([255u8, 0, 100, 128])), ImageFormat::Png),
    );
    folder.write(
        "2.png",
        encoded(ImageBuffer::from_pixel(1, 1, Luma([257u16 * 200])), ImageFormat::Png),
    );
    let seen = read(&[&folder.path("")], &FeedOptions::default());
    assert_eq!([&seen[0].rgb, &seen[1].rgb], [&[255, 127, 177], &[200; 3]]);
}

#[test]
fn exif_orientation_turns_the_picture_upright() {
    let turn_right =
        b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let (folder, jpeg) = (Folder::new(), jpeg());
    let file = folder.write("a.jpg", [&jpeg[..2], turn_right, &jpeg[2..]].concat());
    let seen = read(&[&file], &FeedOptions::default()).remove(0);
    assert_eq!(seen.size(), [32, 64]);
    assert!(seen.rgb[31 * 3] < 9 && seen.rgb[63 * 32 * 3] > 246, "the left has become the top");
}

#[test]
fn unreadable_images_are_skipped_with_their_rows_or_reported() {
    let (folder, jpeg) = (Folder::new(), jpeg());
    let cut = folder.write("images/1.jpg", &jpeg[..jpeg.len() - 9]);
    folder.write("images/2.png", "");
    folder.write("images/3.png", grey(3));
    folder.write("images/4.heic", "ftypheic");
    let mut options = FeedOptions::default();
    options.outputs.logits = folder.option("logits.csv", "1\n2\n3\n4\n");

    let mut feed = open(&[&folder.path("images")], &options).unwrap();
    let seen = drain(&mut feed).unwrap();
    assert_eq!((seen.len(), seen[0].scores[0], feed.skipped()), (1, 3.0, 3));

    let mut feed = open(&[&folder.path("images")], &options).unwrap();
    feed.yield_unreadable();
    let Step::Item(item) = feed.next().unwrap() else { panic!("no item") };
    assert_eq!((item.name, item.unreadable), (Some("1.jpg"), Some("the JPEG is cut short")));
    assert_refused(&[&cut], &FeedOptions::default(), &["1.jpg", "cut short"]);
}

#[test]
fn an_image_past_the_limit_is_refused() {
    let folder = Folder::new();
    let file = folder.write("wide.png", png(16_385, 1, &[0; 16_385 * 3]));
    assert_refused(&[&file], &FeedOptions::default(), &["16385x1", "limit"]);
}

#[test]
fn folders_are_classes_only_when_named_so_or_asked_for() {
    let folder = Folder::new();
    folder.write("images/cat/1.png", grey(0));
    folder.write("images/Tree_frog/1.png", grey(0));
    let labels = |options: &FeedOptions| {
        Vec::from_iter(read(&[&folder.path("images")], options).iter().map(|seen| seen.label))
    };
    let mut options = FeedOptions::default();
    assert_eq!(labels(&options), [None, None]);
    options.model.class_names = folder.option("names", "tree frog\ndog\ncat\n");
    assert_eq!(labels(&options), [Some(2), Some(0)]);

    let mut options = FeedOptions::default();
    options.outputs.labels = Some("folders".into());
    assert_eq!(labels(&options), [Some(1), Some(0)], "capitals sort first, as in torchvision");
    options.outputs.logits = folder.option("logits.csv", "1,2,3\n1,2,3\n");
    assert_refused(&[&folder.path("images")], &options, &["2 folders for 3 classes"]);
}
