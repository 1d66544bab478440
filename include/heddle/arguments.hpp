// Typed arguments of C codelets and portable kernels. Include <heddle.hpp>.
#ifndef HEDDLE_ARGUMENTS_HPP
#define HEDDLE_ARGUMENTS_HPP

#include <heddle/body.hpp>

namespace heddle::detail
{

template <class T, std::size_t N> heddle_arg argument(const access<T, N> &given)
{
    return given.arg;
}

template <class T> heddle_arg argument(const T &value)
{
    if constexpr (std::is_same_v<T, heddle_arg>) {
        return value;
    } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
        return heddle_int(static_cast<int64_t>(value));
    } else if constexpr (std::is_floating_point_v<T>) {
        return heddle_double(static_cast<double>(value));
    } else if constexpr (std::is_pointer_v<T>) {
        return heddle_pointer(const_cast<void *>(static_cast<const void *>(value)));
    } else {
        static_assert(std::is_trivially_copyable_v<T>,
                      "a value is copied as bytes; give data as read(x) or the like");
        return heddle_bytes(&value, sizeof value);
    }
}

[[noreturn]] inline void refuse_parameter(int index)
{
    int status =
        heddle_fail(HEDDLE_BAD_ARGUMENT, "its lambda's parameter %d does not suit the argument", index);
    throw error(status);
}

// The reverse, for a lambda that stands in for a kernel.
template <class T> struct parameter {
    static T of(const heddle_call *call, int index)
    {
        if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
            return static_cast<T>(heddle_int_of(call, index));
        } else if constexpr (std::is_floating_point_v<T>) {
            return static_cast<T>(heddle_double_of(call, index));
        } else {
            static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>, "take data as a view");
            std::size_t count = 0;
            const void *bytes = heddle_bytes_of(call, index, &count);
            if (count != sizeof(T))
                refuse_parameter(index);
            return *static_cast<const T *>(bytes);
        }
    }
};

template <class T, std::size_t N> struct parameter<view<T, N>> {
    static view<T, N> of(const heddle_call *call, int index)
    {
        heddle_tensor tensor = heddle_tensor_of(call, index);
        if (tensor.element_size != sizeof(T) || tensor.dims > N + !N ||
            (!std::is_const_v<T> && heddle_type_of(call, index) == HEDDLE_ARG_READ))
            refuse_parameter(index);
        return view<T, N>(tensor, index);
    }
};

template <class Lambda, class... Parameter, int... Index>
heddle_body kernel_body(void (*function)(Parameter...), std::integer_sequence<int, Index...>)
{
    static void (*const kept)(Parameter...) = function; // one for each type of lambda
    return [](heddle_call *call) {
        return guarded(call, [call] { kept(parameter<std::decay_t<Parameter>>::of(call, Index)...); });
    };
}

template <class Lambda, class... Parameter> heddle_body kernel_body(void (*function)(Parameter...))
{
    static_assert(std::is_class_v<Lambda>, "give a lambda");
    return kernel_body<Lambda>(function, std::make_integer_sequence<int, sizeof...(Parameter)>());
}

} // namespace heddle::detail

#endif
