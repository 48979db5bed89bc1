"""transformers, with peft and accelerate."""

import pytest
import torch
import transformers

TOKENS = torch.arange(96).view(8, 12) * 7 % 50


def llama():
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_key_value_heads": 2}
    return transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=50, num_hidden_layers=2, **sizes))


def test_a_trainer_trains_and_the_saved_model_generates(agree):
    arguments = transformers.TrainingArguments(
        "out", per_device_train_batch_size=4, max_steps=4, learning_rate=0.01, use_cpu=True, report_to=[]
    )
    trainer = transformers.Trainer(llama(), arguments, train_dataset=[{"input_ids": t, "labels": t} for t in TOKENS])
    loss = trainer.train().training_loss
    trainer.save_model("model")
    model = transformers.AutoModelForCausalLM.from_pretrained("model")
    agree(loss, model.generate(TOKENS[:1, :3], max_new_tokens=5, do_sample=False))


def test_a_lora_adapter_trains_under_accelerate_and_merges(agree):
    import accelerate
    import peft

    model = peft.get_peft_model(llama(), peft.LoraConfig(r=2, target_modules=["q_proj", "v_proj"]))
    accelerator, losses = accelerate.Accelerator(cpu=True), []
    loader = torch.utils.data.DataLoader(TOKENS, 4, shuffle=True)
    model, optimizer, loader = accelerator.prepare(model, torch.optim.AdamW(model.parameters(), 0.05), loader)
    for batch in loader:
        losses.append(model(batch, labels=batch).loss)
        accelerator.backward(losses[-1])
        optimizer.step()
        optimizer.zero_grad()
    agree(*losses, model.merge_and_unload()(TOKENS, labels=TOKENS).loss)


@pytest.mark.download
def test_a_pretrained_model_continues_a_sentence(agree):
    tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    agree(model.generate(**tokenizer("The quick brown fox", return_tensors="pt"), max_new_tokens=6, do_sample=False))
