# Random numbers.

forms: method

uniform_(Tensor input, float from=0, float to=1, *, Generator? generator=None) -> Tensor
    Fills the tensor evenly from [from, to).
normal_(Tensor input, float mean=0, float std=1, *, Generator? generator=None) -> Tensor
    Fills the tensor from a normal distribution.
bernoulli_(Tensor input, Tensor p, *, Generator? generator=None) -> Tensor
    = tl_copy_(input, tl_bernoulli(tl_expand(tl_detach(p), tl_sizes(input)), generator))
bernoulli_(Tensor input, float p=0.5, *, Generator? generator=None) -> Tensor
    Sets each element to 1 with probability p, and else to 0.
exponential_(Tensor input, float lambd=1, *, Generator? generator=None) -> Tensor
    Fills the tensor from an exponential distribution with that rate.
cauchy_(Tensor input, float median=0, float sigma=1, *, Generator? generator=None) -> Tensor
    Fills the tensor from a Cauchy distribution.
log_normal_(Tensor input, float mean=1, float std=2, *, Generator? generator=None) -> Tensor
    Fills the tensor with numbers whose logarithms are normal with that mean and std.
geometric_(Tensor input, float p, *, Generator? generator=None) -> Tensor
    Fills the tensor with counts of trials up to the first success.
random_(Tensor input, int from, int? to, *, Generator? generator=None) -> Tensor
    Fills the tensor with whole numbers from [from, to).
random_(Tensor input, int? to=None, *, Generator? generator=None) -> Tensor
    = tl_random_(input, 0, to, generator)

forms: function out

rand(ints... size, *, Generator? generator=None, Options) -> Tensor
    Numbers drawn evenly from [0, 1).
randn(ints... size, *, Generator? generator=None, Options) -> Tensor
    Numbers drawn from the standard normal distribution.
randint(int high, ints size, *, Generator? generator=None, Options) -> Tensor
    = tl_randint(0, high, size, generator, options)
    Whole numbers drawn evenly from [low, high).
randint(int low, int high, ints size, *, Generator? generator=None, Options) -> Tensor
randperm(int n, *, Generator? generator=None, Options) -> Tensor
    The numbers below n in a random order.
normal(Tensor mean, Operand std=1, *, Generator? generator=None) -> Tensor
    Numbers drawn from normal distributions.
normal(Number mean, Tensor std, *, Generator? generator=None) -> Tensor
normal(float mean, float std, ints size, *, Generator? generator=None, Options) -> Tensor
    = with_grad(tl_normal_(tl_detach(tl_empty(size, options)), mean, std, generator), options)
bernoulli(Tensor input, *, Generator? generator=None) -> Tensor  [function method]
    For each probability, 1 with that chance and else 0.
bernoulli(Tensor input, *, Generator? generator=None, Tensor? out) -> Tensor  [function]
    = out == TL_NONE ? tl_bernoulli(input, generator) : tl_store(out, tl_cast(tl_bernoulli(input, generator), tl_dtype_of(out)))
bernoulli(Tensor input, float p, *, Generator? generator=None) -> Tensor  [function method]
    = tl_bernoulli_(blank_like(input, (tl_options){0}, TL_CONTIGUOUS_FORMAT), p, generator)
multinomial(Tensor input, int num_samples, bool replacement=False, *, Generator? generator=None) -> Tensor  [function method out]
    Positions drawn from each row, in proportion to its weights.

forms: function

rand_like(Tensor input, *, Generator? generator=None, format? memory_format=None, Options) -> Tensor
    = with_grad(tl_uniform_(blank_like(input, options, memory_format), 0, 1, generator), options)
    rand() with the input's shape, dtype and device.
randn_like(Tensor input, *, Generator? generator=None, format? memory_format=None, Options) -> Tensor
    = with_grad(tl_normal_(blank_like(input, options, memory_format), 0, 1, generator), options)
    randn() with the input's shape, dtype and device.
randint_like(Tensor input, int low, int high, *, Generator? generator=None, format? memory_format=None, Options) -> Tensor
    = with_grad(tl_random_(blank_like(input, options, memory_format), low, high, generator), options)
    randint() with the input's shape, dtype and device.
randint_like(Tensor input, int high, *, Generator? generator=None, format? memory_format=None, Options) -> Tensor
    = with_grad(tl_random_(blank_like(input, options, memory_format), 0, high, generator), options)

_manual_seed(int seed) -> Status
_default_generator(device device) -> Handle<tl_generator>
_generator_new(device device) -> Handle<tl_generator, tl_generator_free>
_generator_device(Generator generator) -> device
_generator_seed(Generator generator, int seed) -> Status
_generator_initial_seed(Generator generator) -> int
_generator_get_state(Generator generator) -> Tensor
_generator_set_state(Generator generator, Tensor state) -> Status
