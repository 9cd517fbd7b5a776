"""What the C and C++ libraries call by name, so that a program's own definition replaces theirs.

An open program is linked without the libraries, and must keep these for whoever closes it.
"""

import re

# A host's library calls these too, so they are exported.
ALLOCATORS = re.compile(
    r"@(?:(?:__libc_)?(?:malloc|calloc|realloc|free|memalign)|aligned_alloc|posix_memalign"
    r"|reallocarray|p?valloc|malloc_usable_size|__cxa_pure_virtual|_ZNSt3__122__libcpp_verbose_abortEPKcz"
    r"|(?:_Zn[wa][jm]|_Zd[la]Pv[jm]?)(?:St11align_val_t)?(?:RKSt9nothrow_t)?)"
)

# A test compares these with the toolchain's libraries.
_CALLED = """
    _CLOCK_MONOTONIC _CLOCK_REALTIME
    _Exit abort acosh aligned_alloc asctime asctime_r asinh atoi btowc cabs cabsf cabsl cacos
    cacosf cacosl calloc carg cargf cargl casin casinf casinl catan catanf catanl ccosh ccoshf
    ccoshl cexp cexpf cexpl clearenv clock_gettime clock_nanosleep clog clogf clogl close
    closedir csinh csinhf csinhl csqrt csqrtf csqrtl ctanh ctanhf ctanhl dirfd dprintf ecvt erf
    erfc errno expm1 expm1f fclose fcntl fdclosedir fdopendir feclearexcept fegetenv fegetround
    feraiseexcept ferror fesetenv fesetround fetestexcept fflush fgets fgetwc fileno fnmatch
    fopen fpathconf fprintf fputc fputs fputwc fread free freelocale frexpl fscanf fstatat
    ftruncate fwide fwrite getc getcwd getdelim getentropy getenv getline getopt getwc hypot
    hypotf hypotl ilogb ilogbf ilogbl isalnum isatty isblank isspace iswalnum iswalpha
    iswalpha_l iswblank iswblank_l iswcntrl iswcntrl_l iswctype iswdigit_l iswgraph iswlower
    iswlower_l iswprint iswprint_l iswpunct iswpunct_l iswspace iswspace_l iswupper iswupper_l
    iswxdigit iswxdigit_l isxdigit j0 j0f j1 j1f localeconv localtime localtime_r log1p log1pf
    log1pl lstat malloc mblen mbrlen mbrtowc mbsinit mbsnrtowcs mbsrtowcs mbstowcs mbtowc memchr
    memcmp memcpy memmove memset mkdir newlocale nextafterl nl_langinfo open opendir optarg
    opterr optind optopt poll pread pselect pthread_mutex_lock pthread_rwlock_rdlock
    pthread_rwlock_wrlock pthread_testcancel putc qsort read readdir readlink readv realloc
    remquo remquof remquol rename rmdir scalbn scalbnf scalbnl scandir setlocale setvbuf
    snprintf sprintf sscanf stat stderr stdin stdout strchr strcmp strcoll strcoll_l strcpy
    strcspn strdup strerror strftime_l strlen strncasecmp strncmp strnlen strptime strrchr
    strsignal strspn strtod strtod_l strtof strtof_l strtol strtold strtold_l strtoll strtoul
    strtoull strverscmp strxfrm_l swprintf symlink sysconf tgamma tolower tolower_l toupper
    toupper_l towlower towlower_l towupper towupper_l uname ungetc ungetwc unlink unsetenv
    uselocale utimensat vasprintf vdprintf vfprintf vfscanf vfwprintf vfwscanf vscanf vsnprintf
    vsprintf vsscanf vswprintf vswscanf vwprintf vwscanf wcrtomb wcscasecmp wcschr wcscmp
    wcscoll_l wcslen wcsncasecmp wcsnlen wcsnrtombs wcsrtombs wcstod wcstof wcstol wcstold
    wcstoll wcstoul wcstoull wcsxfrm_l wctob wctomb wctype wcwidth wmemchr wmemcmp wmemcpy
    writev y0 y0f y1 y1f
"""
_REFS = frozenset(f"@{name}" for name in _CALLED.split())


def is_used_by_libraries(ref: str) -> bool:
    """Names that start with two underscores are the libraries' own."""
    return ref in _REFS or ref.startswith("@__")
