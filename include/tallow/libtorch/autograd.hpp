/* Gradients, and functions with a gradient of their own. */
#ifndef TALLOW_LIBTORCH_AUTOGRAD_HPP
#define TALLOW_LIBTORCH_AUTOGRAD_HPP

#include <cxxabi.h>

#include <typeinfo>
#include <unordered_map>

#include "tallow/libtorch/runtime.hpp"
#include "tallow/libtorch/value.hpp"

namespace torch::autograd {

using Variable = Tensor;
using variable_list = std::vector<Variable>;
using tensor_list = variable_list;
using c10::AutoGradMode;
using c10::GradMode;

inline void backward(const variable_list &outputs, const variable_list &seeds = {},
                     optional<bool> retain_graph = nullopt, bool create_graph = false,
                     const variable_list &inputs = {}) {
    using tallow::aten::Handles;
    Handles given(seeds);
    if (seeds.empty()) given.resize(outputs.size(), TL_NONE);
    tallow::aten::check(tl_backward_from(Handles(outputs), given, Handles(inputs),
                                         {retain_graph.value_or(create_graph), create_graph}));
}

inline variable_list grad(const variable_list &outputs, const variable_list &inputs, const variable_list &seeds = {},
                          optional<bool> retain_graph = nullopt, bool create_graph = false, bool allow_unused = false) {
    using tallow::aten::Handles;
    Handles given(seeds);
    if (seeds.empty()) given.resize(outputs.size(), TL_NONE);
    const tallow::detail::Scope scope;
    variable_list grads = tallow::aten::from_c(
        tl_gradients(Handles(outputs), given, Handles(inputs), {retain_graph.value_or(create_graph), create_graph}));
    for (const Variable &one : grads)
        TORCH_CHECK(allow_unused || one.defined(),
                    "an input was not used in the graph; set allow_unused if that is meant")
    return grads;
}

class AutogradContext {
  public:
    std::unordered_map<std::string, IValue> saved_data;

    void save_for_backward(variable_list tensors) { saved_ = std::move(tensors); }
    void mark_dirty(const variable_list &inputs) { dirty_ = inputs; }
    void mark_non_differentiable(const variable_list &outputs) { constant_ = outputs; }
    void set_materialize_grads(bool on) { fills_in_zeros_ = on; }

    variable_list get_saved_variables() const {
        if (!node_) return saved_;
        const tallow::detail::Scope scope;
        variable_list tensors;
        for (int i = 0; i < saved_count_; i++) tensors.push_back(Tensor::from_handle(tl_saved(node_, i)));
        return tensors;
    }

    /* Only the arguments that are tensors are counted. */
    bool needs_input_grad(size_t tensor) const {
        for (const Input &input : inputs_)
            if (input.is_tensor && tensor-- == 0) return input.is_needed;
        AT_ERROR("needs_input_grad: the function has fewer tensors among its arguments");
    }

  private:
    template <class> friend struct Function;
    using Backward = variable_list (*)(AutogradContext *, variable_list &);

    struct Input {
        bool is_tensor, is_needed;
    };
    struct Output {
        std::vector<int64_t> sizes;
        optional<TensorOptions> options; /* unless it is undefined */
    };

    /* Each argument has one gradient, but a list has one for each of its tensors. */
    template <class T> void note(const T &argument, variable_list &tensors) {
        if constexpr (std::is_same_v<T, TensorList>) {
            for (const Tensor &t : argument) note(t, tensors);
        } else if constexpr (std::is_same_v<T, optional<Tensor>>) {
            argument && argument->defined() ? note(*argument, tensors) : note(nullopt, tensors);
        } else if constexpr (std::is_same_v<T, Tensor>) {
            tensors.push_back(argument);
            inputs_.push_back({true, argument.requires_grad() && tl_grad_enabled()});
        } else {
            tensors.emplace_back();
            inputs_.push_back({false, false});
        }
    }

    /* The graph takes the context, and its tensors, so that a saved output does not keep its own node alive. */
    static variable_list record(std::unique_ptr<AutogradContext> context, const std::string &name,
                                const variable_list &inputs, variable_list outputs) {
        using tallow::aten::Handles;
        const variable_list saved = std::move(context->saved_), dirty = std::move(context->dirty_),
                            constant = std::move(context->constant_);
        context->saved_count_ = static_cast<int>(saved.size());
        Handles in(inputs), out(outputs), written(dirty), kept(saved);
        for (size_t i = 0; i < outputs.size(); i++) {
            const auto is_it = [&](const Tensor &t) { return t.is_same(outputs[i]); };
            if (std::any_of(constant.begin(), constant.end(), is_it) && std::none_of(dirty.begin(), dirty.end(), is_it))
                out[i] = TL_NONE;
            context->outputs_.push_back(
                {outputs[i].sizes().vec(), outputs[i].defined() ? make_optional(outputs[i].options()) : nullopt});
        }
        const auto forget = [](void *gone) { delete static_cast<AutogradContext *>(gone); };
        const tl_function function{name.c_str(), run_backward, context.release(), forget, in, out, written, kept};
        const tallow::detail::Scope scope;
        variable_list results = tallow::aten::from_c(tl_record_function(&function));
        for (size_t i = 0; i < outputs.size(); i++)
            if (!results[i].defined()) results[i] = outputs[i].requires_grad() ? outputs[i].detach() : outputs[i];
        return results;
    }

    static tl_status run_backward(void *context, tl_node *node, tl_tensors grads, const bool *needs,
                                  tl_tensor **results) {
        const tallow::aten::Call call;
        return tallow::aten::guarded([&] {
            AutogradContext &self = *static_cast<AutogradContext *>(context);
            const size_t count = self.inputs_.size();
            self.node_ = node;
            for (size_t i = 0; i < count; i++) self.inputs_[i].is_needed = needs[i];
            variable_list given = tallow::aten::from_c(grads);
            for (size_t i = 0; i < given.size() && self.fills_in_zeros_; i++)
                if (const Output &output = self.outputs_[i]; !given[i].defined() && output.options)
                    given[i] = zeros(output.sizes, *output.options);
            variable_list made = self.backward_(&self, given);
            while (made.size() > count && !made.back().defined()) made.pop_back();
            TORCH_CHECK(made.size() == count, "function ", tl_node_name(node),
                        " returned an incorrect number of gradients (expected ", count, ", got ", made.size(), ")")
            for (size_t i = 0; i < count; i++)
                TORCH_CHECK(self.inputs_[i].is_tensor || !made[i].defined(), "function ", tl_node_name(node),
                            " returned a gradient for argument ", i + 1, ", which is not a tensor")
            for (size_t i = 0; i < count; i++) results[i] = needs[i] ? tl_retain(made[i].handle()) : TL_NONE;
        });
    }

    variable_list saved_, dirty_, constant_;
    std::vector<Input> inputs_;
    std::vector<Output> outputs_;
    Backward backward_ = nullptr;
    tl_node *node_ = nullptr;
    int saved_count_ = 0;
    bool fills_in_zeros_ = true;
};

/* T has a static forward(context, arguments...), which gives a tensor or a list, and backward(context, gradients). */
template <class T> struct Function {
    template <class Own = T, class... Arguments>
    static auto apply(Arguments &&...arguments)
        -> decltype(Own::forward(nullptr, std::forward<Arguments>(arguments)...)) {
        static const std::string name = node_name();
        auto context = std::make_unique<AutogradContext>();
        context->backward_ = [](AutogradContext *self, variable_list &grads) -> variable_list {
            return T::backward(self, std::move(grads));
        };
        variable_list inputs;
        (context->note(arguments, inputs), ...);
        auto result = (NoGradGuard(), T::forward(context.get(), std::forward<Arguments>(arguments)...));
        if constexpr (std::is_same_v<decltype(result), Tensor>)
            return AutogradContext::record(std::move(context), name, inputs, {result})[0];
        else
            return AutogradContext::record(std::move(context), name, inputs, std::move(result));
    }

  private:
    static std::string node_name() {
        const std::unique_ptr<char, void (*)(void *)> plain(
            abi::__cxa_demangle(typeid(T).name(), nullptr, nullptr, nullptr), free);
        return str("torch::autograd::CppNode<", plain ? plain.get() : typeid(T).name(), ">");
    }
};

} // namespace torch::autograd

#endif
