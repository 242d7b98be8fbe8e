/* SUMAC_QFUNCTION, as a kernel sees it. It has the compiler check a QFunction's arguments against the caller's fields.
 *
 * C forgets the size of an array argument, but not of a member. So each argument's declaration is repeated in a struct,
 * and once more as "declaration, sumac_entry", which gives sumac_entry the type of the array's entries.
 *
 * The generated file defines, for the QFunction that is wanted,
 *   SUMAC_WANTED_<name>              as "~, SUMAC_CHECKED_QFUNCTION"
 *   SUMAC_CHECKED_QFUNCTION(...)     which checks its arguments by the macros below and then begins the function. */
#ifndef SUMAC_KERNELS_SIGNATURE_H
#define SUMAC_KERNELS_SIGNATURE_H

#if SUMAC_IN_SINGLE
#define SumacReal SumacStored
#endif

#define SUMAC_EXPANDED(macro, ...) macro(__VA_ARGS__)
#define SUMAC_SECOND(first, second, ...) second
#define SUMAC_CHOOSE(...) SUMAC_SECOND(__VA_ARGS__)
#define SUMAC_QFUNCTION(name) SUMAC_CHOOSE(SUMAC_WANTED_##name, static inline void name, ~)

#define SUMAC_COUNT(...)                                                                                               \
  SUMAC_35TH(__VA_ARGS__, 34, 33, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12,  \
             11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define SUMAC_35TH(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17, _18, _19, _20, _21,     \
                   _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, _33, _34, count, ...)                        \
  count

#define SUMAC_JOIN(a, b) a##b
#define SUMAC_SIZE(field) SUMAC_JOIN(SUMAC_SIZE_, field)

#ifdef __cplusplus

template <class A, class B> struct SumacSameType { static const bool value = false; };
template <class A> struct SumacSameType<A, A> { static const bool value = true; };
#define SUMAC_TYPE(expression) decltype(expression)
#define SUMAC_HAS_TYPE(expression, Type) SumacSameType<decltype(expression), Type>::value
#define SUMAC_REQUIRE static_assert

/* Converts to a pointer to anything, as void * does in C, so that an argument may have several dimensions. */
struct SumacPointer {
  void *pointer;
  template <class T> SUMAC_MEMBER operator T *() const { return (T *)pointer; }
};
#define SUMAC_PASS(pointer) (SumacPointer{(void *)(pointer)})

#else

#define SUMAC_TYPE(expression) __typeof__(expression)
#define SUMAC_HAS_TYPE(expression, Type) __builtin_types_compatible_p(__typeof__(expression) *, Type *)
#define SUMAC_REQUIRE _Static_assert
#define SUMAC_PASS(pointer) ((void *)(pointer))

#endif

/* A kernel's arguments are stretches of one array or struct, so an index past the end of one is no fault to a compiler.
 * The generated file therefore has a second call, which nothing makes, with an array for each. Only gcc looks that far,
 * and only inside a loop does it unroll the QFunction's own loops before it checks their indices. The linker drops that
 * call. */
#if !SUMAC_GPU && !defined(__clang__)
#define SUMAC_CHECK_BOUNDS(arrays, ...)                                                                                \
  arrays __attribute__((flatten, visibility("hidden"), section(".text.sumac_unused"))) void sumac_check_bounds(        \
      void *sumac_parameters, int sumac_count) {                                                                       \
    while (sumac_count--) {                                                                                            \
      __VA_ARGS__;                                                                                                     \
    }                                                                                                                  \
  }
#else
#define SUMAC_CHECK_BOUNDS(...)
#endif

#define SUMAC_ENTRY ((SumacWithEntry *)0)->sumac_entry

#define SUMAC_CHECK_PARAMETERS(declaration, bytes)                                                                     \
  {                                                                                                                    \
    typedef struct {                                                                                                   \
      declaration, sumac_entry;                                                                                        \
    } SumacWithEntry;                                                                                                  \
    SUMAC_REQUIRE(sizeof(SUMAC_ENTRY) == bytes,                                                                        \
                  "the caller set " #bytes " bytes of parameters, which is not the size of what " #declaration         \
                  " points to");                                                                                       \
    SUMAC_REQUIRE(SUMAC_HAS_TYPE(SUMAC_ENTRY, const SUMAC_TYPE(SUMAC_ENTRY)), #declaration " must point to const");    \
  }

#define SUMAC_CHECK_FIELD(declaration, Entry, size, what)                                                              \
  {                                                                                                                    \
    typedef struct {                                                                                                   \
      declaration;                                                                                                     \
    } SumacAlone;                                                                                                      \
    typedef struct {                                                                                                   \
      declaration, sumac_entry;                                                                                        \
    } SumacWithEntry;                                                                                                  \
    SUMAC_REQUIRE(sizeof(SumacAlone) == size * sizeof(SumacReal) && SUMAC_HAS_TYPE(SUMAC_ENTRY, Entry),                \
                  #declaration " must be an array of " #size " " #Entry ", since it is " what);                        \
  }

#endif
