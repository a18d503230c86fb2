//! Things that happen to pictures.

use image::Rgb;

pub type Picture = image::RgbImage;

/// Each pixel from its place, as shares of the width and height, and its colour.
pub fn painted(
    mut picture: Picture,
    mut paint: impl FnMut([f32; 2], [f32; 3]) -> [f32; 3],
) -> Picture {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    for (x, y, Rgb(pixel)) in picture.enumerate_pixels_mut() {
        *pixel = paint([x as f32 / width, y as f32 / height], pixel.map(f32::from))
            .map(|value| (value + 0.5) as u8);
    }
    picture
}

pub fn graded(gains: [f32; 3], offset: f32) -> impl Fn(Picture) -> Picture + Copy {
    move |picture| {
        painted(picture, |_, color| {
            [0, 1, 2].map(|channel| color[channel] * gains[channel] + offset)
        })
    }
}

pub fn lit(gain: f32) -> impl Fn(Picture) -> Picture + Copy {
    graded([gain; 3], 0.0)
}

pub fn infrared(picture: Picture) -> Picture {
    painted(picture, |[x, _], [red, green, blue]| {
        [(red + green + blue) / 3.0 * (0.25 + 0.2 * x); 3]
    })
}

/// The mean of `steps` pixels, each `step` from the last.
pub fn smeared(step: [i32; 2], steps: i32) -> impl Fn(Picture) -> Picture + Copy {
    move |picture| {
        Picture::from_fn(picture.width(), picture.height(), |x, y| {
            let at = |index: i32| {
                shifted_pixel(&picture, x, y, step.map(|step| step * (index - steps / 2)))
            };
            Rgb([0, 1, 2].map(|channel| {
                ((0..steps).map(|index| i32::from(at(index)[channel])).sum::<i32>() / steps) as u8
            }))
        })
    }
}

pub fn shifted(by: [i32; 2]) -> impl Fn(Picture) -> Picture + Copy {
    move |picture| {
        Picture::from_fn(picture.width(), picture.height(), |x, y| {
            shifted_pixel(&picture, x, y, by)
        })
    }
}

fn shifted_pixel(picture: &Picture, x: u32, y: u32, by: [i32; 2]) -> Rgb<u8> {
    let along = |at: u32, by: i32, side: u32| (at as i32 + by).unsigned_abs().min(side - 1);
    *picture.get_pixel(along(x, by[0], picture.width()), along(y, by[1], picture.height()))
}

/// Uniform noise of up to `reach` levels either way.
pub fn noisy(reach: f32) -> impl FnMut(Picture) -> Picture {
    let mut rng = fastrand::Rng::with_seed(7);
    move |picture| {
        painted(picture, |_, color| color.map(|value| value + reach * (2.0 * rng.f32() - 1.0)))
    }
}

/// `opacity` and `cloth` go by place. The sensor adds its noise to the cover too.
pub fn covered(
    opacity: impl Fn([f32; 2]) -> f32,
    cloth: impl Fn([f32; 2]) -> [f32; 3],
) -> impl FnMut(Picture) -> Picture {
    let mut sensor = noisy(2.0);
    move |picture| {
        sensor(painted(picture, |place, color| {
            let (share, cloth) = (opacity(place).clamp(0.0, 1.0), cloth(place));
            [0, 1, 2].map(|channel| color[channel] + share * (cloth[channel] - color[channel]))
        }))
    }
}

pub fn left_covered(share: f32) -> impl FnMut(Picture) -> Picture {
    covered(move |[x, _]| f32::from(u8::from(x < share)), |_| [60.0, 70.0, 110.0])
}
