//! What `audit` finds in a folder.

use image::RgbImage;
use image::imageops::fast_blur;
use serde_json::json;
use tempfile::TempDir;

use crate::common::{Scene, json_lines, lenswatch, output};
use crate::data::picture;

fn relit(picture: &RgbImage, gain: f32, offset: f32) -> RgbImage {
    let mut copy = picture.clone();
    copy.iter_mut().for_each(|level| *level = (f32::from(*level) * gain + offset) as u8);
    copy
}

#[test]
fn each_fault_is_named_at_any_resolution() {
    for width in [160, 960] {
        let (folder, sound) =
            (TempDir::new().unwrap(), picture(&mut Scene::sized(1, width, width * 3 / 4)));
        let cases = [
            ("too_blurry", fast_blur(&sound, width as f32 / 60.0)),
            ("too_bright", relit(&sound, 3.0, 0.0)),
            ("too_dark", relit(&sound, 0.12, 0.0)),
            ("low_contrast", relit(&sound, 0.15, 140.0)),
            ("sound", sound),
        ];
        cases.iter().for_each(|(name, image)| {
            image.save(folder.path().join(format!("{name}.bmp"))).unwrap()
        });
        std::fs::write(folder.path().join("unreadable.jpg"), b"\xff\xd8\xff").unwrap();

        let result = &json_lines(lenswatch().arg("audit").arg(folder.path()), b"")[0];
        assert_eq!(result["problem_n"], 5);
        for sample in result["samples"].as_array().unwrap() {
            let (name, _) = sample["name"].as_str().unwrap().split_once('.').unwrap();
            assert_eq!(
                sample["problems"],
                if name == "sound" { json!([]) } else { json!([name]) },
                "{width}: {sample}"
            );
        }
    }
}

#[test]
fn a_video_s_faults_are_listed_as_runs() {
    let mut scene = Scene::new(2);
    let sound = scene.frames(3);
    let run =
        |frames: &[u8]| output(lenswatch().args(["audit", "-", "--raw", &scene.raw()]), frames);
    assert_eq!(run(&sound).status.code(), Some(0));
    let done = run(&[&sound[..], &vec![0; sound.len()]].concat());
    assert_eq!(done.status.code(), Some(1));
    assert!(done.stdout.starts_with(b"frames 3 to 5: too_dark"));
}
