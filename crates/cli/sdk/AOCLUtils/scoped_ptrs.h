// Owning pointers that convert to plain ones, and that can allocate a number of elements.
#pragma once

#include <memory>

#include "AOCLUtils/opencl.h"

namespace aocl_utils {
namespace detail {

template <typename T> struct Single : std::default_delete<T> {};

template <typename T> struct Array : std::default_delete<T[]> {
    static T *allocate(size_t count) { return new T[count]; }
};

template <typename T> struct Aligned {
    static T *allocate(size_t count) { return static_cast<T *>(alignedMalloc(count * sizeof(T))); }
    void operator()(T *memory) const { alignedFree(memory); }
};

template <typename T, typename Storage> class Scoped : public std::unique_ptr<T, Storage> {
    using Base = std::unique_ptr<T, Storage>;

  public:
    Scoped(T *memory = nullptr) : Base(memory) {}
    explicit Scoped(size_t count) : Base(Storage::allocate(count)) {}

    using Base::reset;
    void reset(size_t count) { Base::reset(Storage::allocate(count)); }
    operator T *() const { return this->get(); }
};

} // namespace detail

template <typename T> using scoped_ptr = detail::Scoped<T, detail::Single<T>>;
template <typename T> using scoped_array = detail::Scoped<T, detail::Array<T>>;
template <typename T> using scoped_aligned_ptr = detail::Scoped<T, detail::Aligned<T>>;

} // namespace aocl_utils
