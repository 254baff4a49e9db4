//! The check on every image before it enters a history. One that a provider rejects would fail
//! every later request too, so an image is decoded in full, and shrunk or refused.

use std::io::Cursor;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use image::{
    AnimationDecoder, DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits, Rgb, RgbImage,
    codecs::{gif::GifDecoder, jpeg::JpegEncoder},
    metadata::Orientation,
};
use parking_lot::Mutex;
use protocol::Image;

pub const MAX_INPUT_BYTES: usize = 32 << 20;
/// The strictest limit of any provider.
const MAX_SIDE: u32 = 2000;
/// Well below the limit for one image, because a request repeats all the earlier ones.
const MAX_BYTES: usize = 1 << 20;
const MAX_PIXELS: u64 = 100_000_000;
const JPEG_QUALITY: u8 = 85;

/// One open image can take hundreds of megabytes, and reads run side by side.
static DECODING: Mutex<()> = Mutex::new(());

pub struct Admitted {
    pub image: Image,
    /// Its format and size, and what was done to it.
    pub description: String,
}

/// The format that `bytes` start like, if models take it. A name or a label proves nothing.
pub fn format_of(bytes: &[u8]) -> Option<ImageFormat> {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    image::guess_format(bytes).ok().filter(|format| matches!(format, Gif | Jpeg | Png | WebP))
}

/// [`admit`] for images in base64, on a thread of its own.
pub async fn admit_all(images: Vec<Image>) -> Result<Vec<Image>> {
    let mut admitted = Vec::new();
    for (image, number) in images.into_iter().zip(1..) {
        let checked = tokio::task::spawn_blocking(move || {
            admit(&BASE64_STANDARD.decode(image.data).context("its data is not base64")?)
        });
        admitted.push(checked.await?.with_context(|| format!("cannot use image {number}"))?.image);
    }
    Ok(admitted)
}

/// The image as it is if every provider takes it, or else a smaller copy.
pub fn admit(bytes: &[u8]) -> Result<Admitted> {
    ensure!(bytes.len() <= MAX_INPUT_BYTES, "it is over {} MB; shrink it", MAX_INPUT_BYTES >> 20);
    let format = format_of(bytes).context("it is not a PNG, JPEG, GIF or WebP image")?;
    let _turn = DECODING.lock();
    let (mut picture, orientation) = decode(bytes, format)?;
    let (width, height) = (picture.width(), picture.height());
    let mut description = format!("{}, {width}x{height}", format.to_mime_type());
    let mut side = width.max(height);
    let is_animated = format == ImageFormat::Gif
        && GifDecoder::new(Cursor::new(bytes))?.into_frames().nth(1).is_some();
    if side <= MAX_SIDE && bytes.len() <= MAX_BYTES && !is_animated {
        return Ok(Admitted { image: in_base64(bytes, format), description });
    }
    if is_animated {
        description += ", first frame";
    }
    picture.apply_orientation(orientation);
    side = side.min(MAX_SIDE);
    loop {
        if side < picture.width().max(picture.height()) {
            picture = picture.thumbnail(side, side);
        }
        if let Some(image) = encode(&picture, format)? {
            if side < width.max(height) {
                description += &format!(", shrunk to {}x{}", picture.width(), picture.height());
            }
            return Ok(Admitted { image, description });
        }
        side = side * 2 / 3;
    }
}

fn decode(bytes: &[u8], format: ImageFormat) -> Result<(DynamicImage, Orientation)> {
    const DAMAGED: &str = "the image is damaged";
    let reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut decoder = reader.into_decoder().context(DAMAGED)?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    ensure!(pixels > 0, DAMAGED);
    ensure!(
        pixels <= MAX_PIXELS && Limits::default().reserve(decoder.total_bytes()).is_ok(),
        "at {width}x{height} the image is too large to open; shrink it"
    );
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).context(DAMAGED)?, orientation))
}

/// PNG keeps text sharp, so JPEG is for photographs and for what does not fit otherwise.
fn encode(picture: &DynamicImage, original: ImageFormat) -> Result<Option<Image>> {
    if original != ImageFormat::Jpeg {
        let mut png = Vec::new();
        picture.write_to(Cursor::new(&mut png), ImageFormat::Png)?;
        if png.len() <= MAX_BYTES {
            return Ok(Some(in_base64(&png, ImageFormat::Png)));
        }
    }
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY).encode_image(&on_white(picture))?;
    Ok((jpeg.len() <= MAX_BYTES).then(|| in_base64(&jpeg, ImageFormat::Jpeg)))
}

/// JPEG has no transparency, and merely dropping it turns dark text on nothing all black.
fn on_white(picture: &DynamicImage) -> RgbImage {
    let picture = picture.to_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture[(x, y)].0.map(u32::from);
        Rgb([red, green, blue].map(|value| (255 - (255 - value) * alpha / 255) as u8))
    })
}

fn in_base64(bytes: &[u8], format: ImageFormat) -> Image {
    Image { media_type: format.to_mime_type().into(), data: BASE64_STANDARD.encode(bytes) }
}

#[cfg(test)]
mod tests {
    use image::{Frame, Rgba, RgbaImage, codecs::gif::GifEncoder};

    use super::*;

    fn encoded(width: u32, height: u32, format: ImageFormat) -> Vec<u8> {
        let mut bytes = Vec::new();
        DynamicImage::new_rgb8(width, height).write_to(Cursor::new(&mut bytes), format).unwrap();
        bytes
    }

    #[test]
    fn a_small_image_passes_unchanged_and_a_damaged_one_never_panics() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Gif, ImageFormat::WebP] {
            let bytes = encoded(8, 4, format);
            assert_eq!(admit(&bytes).unwrap().image, in_base64(&bytes, format));
            assert!(admit(&bytes[..20]).is_err(), "{format:?}");
            for _ in 0..20 {
                let mut damaged = bytes.clone();
                damaged[random.usize(bytes.len() / 2..bytes.len())] = random.u8(..);
                let _ = admit(&damaged);
            }
        }
    }

    #[test]
    fn a_wide_or_heavy_or_moving_image_is_made_to_fit() {
        let wide = admit(&encoded(9000, 2, ImageFormat::Png)).unwrap();
        assert_eq!(wide.description, "image/png, 9000x2, shrunk to 2000x1");

        let mut padded = encoded(8, 4, ImageFormat::Jpeg);
        padded.resize(5 << 20, 0);
        assert!(admit(&padded).unwrap().image.data.len() < 2000);

        let mut gif = Vec::new();
        let frames = [(); 2].map(|()| Frame::new(RgbaImage::new(2, 2)));
        GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
        assert_eq!(admit(&gif).unwrap().image.media_type, "image/png");
    }

    #[test]
    fn a_header_that_claims_billions_of_pixels_is_refused() {
        let mut gif = encoded(2, 2, ImageFormat::Gif);
        gif[6..10].fill(0xff);
        assert!(admit(&gif).err().unwrap().to_string().contains("65535x65535"));
    }

    #[test]
    fn transparency_becomes_white() {
        let picture = RgbaImage::from_fn(2, 1, |x, _| Rgba([9, 9, 9, x as u8 * 255]));
        assert_eq!(on_white(&picture.into()).into_raw(), [255, 255, 255, 9, 9, 9]);
    }
}
