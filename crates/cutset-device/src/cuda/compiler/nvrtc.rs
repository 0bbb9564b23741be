//! NVRTC's C interface. cudarc has one too, but cannot be told which file to load.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr;

use libloading::Library;

use super::installation::{self, Installation, Version};
use crate::error::DeviceError;

type Status = c_int;
type Handle = *mut c_void;
type Texts = *const *const c_char;
type GetSize = unsafe extern "C" fn(Handle, *mut usize) -> Status;
type GetBytes = unsafe extern "C" fn(Handle, *mut u8) -> Status;

const SUCCESS: Status = 0;
const INVALID_OPTION: Status = 5;
const COMPILATION_FAILED: Status = 6;

pub(in crate::cuda) struct Nvrtc {
    pub version: Version,
    /// Those of CUDA's own headers.
    pub include_folders: Vec<PathBuf>,
    library: Library,
    _built_ins: Vec<Library>,
}

pub(super) struct Request<'a> {
    pub text: String,
    /// Each name, with its text.
    pub headers: &'a [(&'a str, &'a str)],
    pub options: Vec<String>,
    /// C++ expressions for kernels and for the addresses of variables.
    pub names: Vec<String>,
}

pub(super) struct Output {
    pub log: String,
    /// The image, and the lowered form of each name. It is `None` if the program or its options are wrong.
    pub built: Option<(Vec<u8>, BTreeMap<String, String>)>,
}

/// An `nvrtcProgram`.
struct Compilation<'a> {
    nvrtc: &'a Nvrtc,
    raw: Handle,
}

impl Nvrtc {
    /// A driver loads no cubin from a later major version than its own.
    pub fn find(driver: Option<Version>) -> Result<Self, DeviceError> {
        let mut obstacle = String::new();
        for installation in installation::all() {
            let path = installation.library.display();
            match driver.filter(|driver| driver.major < installation.major) {
                Some(driver) => obstacle = format!(" ({path} is too new for the driver, which has CUDA {driver})"),
                None => match Self::load(&installation) {
                    Ok(loaded) => return Ok(loaded),
                    Err(cause) => obstacle = format!(" ({cause})"),
                },
            }
        }
        let wheels = match driver {
            Some(Version { major: major @ ..13, .. }) => {
                format!("nvidia-cuda-nvrtc-cu{major} nvidia-cuda-runtime-cu{major}")
            }
            _ => "nvidia-cuda-nvrtc nvidia-cuda-runtime".to_owned(),
        };
        Err(DeviceError::NotInstalled(format!(
            "CUDA's compiler, NVRTC, was not found{obstacle}. `pip install {wheels}` gives it with its headers, or set \
             CUDA_HOME to a toolkit"
        )))
    }

    fn load(installation: &Installation) -> Result<Self, DeviceError> {
        // SAFETY: these are NVIDIA's libraries, whose initialisers need nothing of this process.
        let open = |path: &PathBuf| unsafe { Library::new(path) }.map_err(unusable);
        let mut nvrtc = Self {
            version: Version { major: 0, minor: 0 },
            include_folders: installation.include_folders(),
            _built_ins: installation.built_ins().map(|path| open(&path)).collect::<Result<_, _>>()?,
            library: open(&installation.library)?,
        };
        // SAFETY: this is the function's type, and it writes one number in each place.
        unsafe {
            let ask: unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status = nvrtc.function("nvrtcVersion")?;
            ask(&mut nvrtc.version.major, &mut nvrtc.version.minor);
        }
        Ok(nvrtc)
    }

    /// Fails unless it can build for this architecture.
    pub fn require(&self, architecture: u32) -> Result<(), DeviceError> {
        type Ask = unsafe extern "C" fn(*mut c_int) -> Status;
        let mut count = 0;
        // SAFETY: these are the functions' types, and the list has room for as many as the first has counted.
        let known = unsafe {
            self.check(self.function::<Ask>("nvrtcGetNumSupportedArchs")?(&mut count))?;
            let mut known = vec![0; count as usize];
            self.check(self.function::<Ask>("nvrtcGetSupportedArchs")?(known.as_mut_ptr()))?;
            known
        };
        if known.contains(&(architecture as c_int)) {
            return Ok(());
        }
        Err(DeviceError::NotInstalled(format!(
            "NVRTC {} cannot build for this GPU, which is sm_{architecture}. Set CUDA_HOME to a toolkit that can",
            self.version
        )))
    }

    pub(super) fn compile(&self, request: &Request) -> Result<Output, DeviceError> {
        let compilation = Compilation::new(self, request)?;
        let names = CStrings::of(request.names.iter().map(String::as_str))?;
        let options = CStrings::of(request.options.iter().map(String::as_str))?;
        // SAFETY: these are the functions' types, and the strings outlive the calls.
        let status = unsafe {
            let add: unsafe extern "C" fn(Handle, *const c_char) -> Status = self.function("nvrtcAddNameExpression")?;
            for name in &names.pointers {
                self.check(add(compilation.raw, *name))?;
            }
            let compile: unsafe extern "C" fn(Handle, c_int, Texts) -> Status = self.function("nvrtcCompileProgram")?;
            compile(compilation.raw, options.pointers.len() as c_int, options.pointers.as_ptr())
        };
        let log = String::from_utf8_lossy(&compilation.bytes("ProgramLog")?).replace('\0', "");
        if [INVALID_OPTION, COMPILATION_FAILED].contains(&status) {
            return Ok(Output { log, built: None });
        }
        self.check(status).map_err(|cause| DeviceError::NotInstalled(format!("{cause}\n{log}").trim().to_owned()))?;

        let cubin = compilation.bytes("CUBIN")?;
        let image = if cubin.is_empty() { compilation.bytes("PTX")? } else { cubin };
        let mut lowered = BTreeMap::new();
        for (name, pointer) in request.names.iter().zip(&names.pointers) {
            lowered.insert(name.clone(), compilation.lowered(*pointer)?);
        }
        Ok(Output { log, built: Some((image, lowered)) })
    }

    /// # Safety
    /// `Function` is the type of the function of this name.
    unsafe fn function<Function: Copy>(&self, name: &str) -> Result<Function, DeviceError> {
        // SAFETY: the caller vouches for the type, and uses the function only while it has `self`.
        unsafe { self.library.get::<Function>(name.as_bytes()) }.map(|symbol| *symbol).map_err(unusable)
    }

    fn check(&self, status: Status) -> Result<(), DeviceError> {
        if status == SUCCESS {
            return Ok(());
        }
        // SAFETY: this is the function's type, and it returns a static string for any number.
        let name = unsafe {
            let describe: unsafe extern "C" fn(Status) -> *const c_char = self.function("nvrtcGetErrorString")?;
            CStr::from_ptr(describe(status)).to_string_lossy()
        };
        Err(DeviceError::Build(format!("NVRTC failed with {name}")))
    }
}

impl<'a> Compilation<'a> {
    fn new(nvrtc: &'a Nvrtc, request: &Request) -> Result<Self, DeviceError> {
        type Create = unsafe extern "C" fn(*mut Handle, *const c_char, *const c_char, c_int, Texts, Texts) -> Status;
        let text = CStrings::of([request.text.as_str()].into_iter())?;
        let names = CStrings::of(request.headers.iter().map(|(name, _)| *name))?;
        let headers = CStrings::of(request.headers.iter().map(|(_, text)| *text))?;
        let count = request.headers.len() as c_int;
        let mut raw = ptr::null_mut();
        // SAFETY: this is the function's type. It copies the strings, and writes one handle.
        nvrtc.check(unsafe {
            let create: Create = nvrtc.function("nvrtcCreateProgram")?;
            create(
                &mut raw,
                text.pointers[0],
                c"kernel.cu".as_ptr(),
                count,
                headers.pointers.as_ptr(),
                names.pointers.as_ptr(),
            )
        })?;
        Ok(Self { nvrtc, raw })
    }

    /// `what` is the part of a function's name after `nvrtcGet`.
    fn bytes(&self, what: &str) -> Result<Vec<u8>, DeviceError> {
        let nvrtc = self.nvrtc;
        let mut size = 0;
        // SAFETY: each such pair of functions has these types, and the second writes as much as the first has said.
        unsafe {
            nvrtc.check(nvrtc.function::<GetSize>(&format!("nvrtcGet{what}Size"))?(self.raw, &mut size))?;
            let mut bytes = vec![0; size];
            if size > 0 {
                nvrtc.check(nvrtc.function::<GetBytes>(&format!("nvrtcGet{what}"))?(self.raw, bytes.as_mut_ptr()))?;
            }
            Ok(bytes)
        }
    }

    fn lowered(&self, name: *const c_char) -> Result<String, DeviceError> {
        type Lower = unsafe extern "C" fn(Handle, *const c_char, *mut *const c_char) -> Status;
        let mut lowered = ptr::null();
        // SAFETY: this is the function's type, and its string lasts as long as the program.
        unsafe {
            self.nvrtc.check(self.nvrtc.function::<Lower>("nvrtcGetLoweredName")?(self.raw, name, &mut lowered))?;
            Ok(CStr::from_ptr(lowered).to_string_lossy().into_owned())
        }
    }
}

impl Drop for Compilation<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the function's type, and the only release.
        unsafe {
            if let Ok(destroy) =
                self.nvrtc.function::<unsafe extern "C" fn(*mut Handle) -> Status>("nvrtcDestroyProgram")
            {
                destroy(&mut self.raw);
            }
        }
    }
}

/// An array of C strings.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl CStrings {
    fn of<'t>(texts: impl Iterator<Item = &'t str>) -> Result<Self, DeviceError> {
        let has_a_nul = |_| DeviceError::Build("a source, a name or an option has a NUL in it".to_owned());
        let owned: Vec<_> = texts.map(CString::new).collect::<Result<_, _>>().map_err(has_a_nul)?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }
}

fn unusable(cause: libloading::Error) -> DeviceError {
    DeviceError::NotInstalled(cause.to_string())
}
