"""Stable-Baselines3 on the control tasks of real_valued.py, at equal cycles and at equal CPU time.

It does not import aixi, so it can run under any interpreter that has stable-baselines3. The
settings, with their schedules, are those of RL Baselines3 Zoo 2.9.0a2, and training is cut short.
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

CYCLES = {"CartPole-v1": 4000, "Pendulum-v1": 3200, "MountainCar-v0": 8000, "Acrobot-v1": 8000}
DQN_NETWORK = {"net_arch": [256, 256]}
# ruff: noqa: C408
# fmt: off
SETTINGS = {
    ("CartPole-v1", DQN): dict(
        n_timesteps=50_000, learning_rate=2.3e-3, batch_size=64, buffer_size=100_000,
        learning_starts=1000, gamma=0.99, target_update_interval=10, train_freq=256,
        gradient_steps=128, exploration_fraction=0.16, exploration_final_eps=0.04,
        policy_kwargs=DQN_NETWORK,
    ),
    ("CartPole-v1", PPO): dict(
        n_timesteps=100_000, n_envs=8, n_steps=32, batch_size=256, gae_lambda=0.8, gamma=0.98,
        n_epochs=20, learning_rate=LinearSchedule(1e-3, 0, 1), clip_range=LinearSchedule(0.2, 0, 1),
    ),
    ("Pendulum-v1", SAC): dict(n_timesteps=20_000, learning_rate=1e-3),
    ("Pendulum-v1", PPO): dict(
        n_timesteps=100_000, n_envs=4, n_steps=1024, gae_lambda=0.95, gamma=0.9, n_epochs=10,
        learning_rate=1e-3, use_sde=True, sde_sample_freq=4,
    ),
    ("MountainCar-v0", DQN): dict(
        n_timesteps=120_000, learning_rate=4e-3, batch_size=128, buffer_size=10_000,
        learning_starts=1000, gamma=0.98, target_update_interval=600, train_freq=16,
        gradient_steps=8, exploration_fraction=0.2, exploration_final_eps=0.07,
        policy_kwargs=DQN_NETWORK,
    ),
    ("MountainCar-v0", PPO): dict(
        n_timesteps=1_000_000, n_envs=16, normalize=True, n_steps=16, gae_lambda=0.98, gamma=0.99,
        n_epochs=4,
    ),
    ("Acrobot-v1", DQN): dict(
        n_timesteps=100_000, learning_rate=6.3e-4, batch_size=128, buffer_size=50_000,
        learning_starts=0, gamma=0.99, target_update_interval=250, train_freq=4,
        gradient_steps=-1, exploration_fraction=0.12, exploration_final_eps=0.1,
        policy_kwargs=DQN_NETWORK,
    ),
    ("Acrobot-v1", PPO): dict(
        n_timesteps=1_000_000, n_envs=16, normalize=True, n_steps=256, gae_lambda=0.94, gamma=0.99,
        n_epochs=4,
    ),
}
# fmt: on


class EpisodeRecorder(BaseCallback):
    """Records each episode's last cycle and return, and stops when both budgets are spent."""

    def __init__(self, cycle_count, seconds):
        super().__init__()
        self.cycle_count, self.deadline = cycle_count, time.process_time() + seconds
        self.episodes, self.timed_cycle_count = [], 0

    def _on_step(self):
        finished = [info["episode"] for info in self.locals["infos"] if "episode" in info]
        self.episodes += [(self.num_timesteps, episode["r"]) for episode in finished]
        if has_time := time.process_time() < self.deadline:
            self.timed_cycle_count = self.num_timesteps
        return has_time or self.num_timesteps < self.cycle_count

    def compute_return(self, cycle_count):
        """Return the mean of the episodes that end in the last quarter of ``cycle_count``."""
        ends, returns = np.array(self.episodes).T
        return returns[(ends > 0.75 * cycle_count) & (ends <= cycle_count)].mean()


def measure_peer(task, algorithm, seed, milliseconds):
    """Return the score at equal cycles, the score at equal time, and the cycles in that time."""
    settings = dict(SETTINGS[task, algorithm])
    timestep_count = settings.pop("n_timesteps")
    env = make_vec_env(task, settings.pop("n_envs", 1), seed)
    if settings.pop("normalize", False):
        env = VecNormalize(env, gamma=settings["gamma"])
    model = algorithm("MlpPolicy", env, seed=seed, device="cpu", **settings)
    recorder = EpisodeRecorder(CYCLES[task], CYCLES[task] * milliseconds / 1000)
    model.learn(timestep_count, recorder)
    counts = CYCLES[task], recorder.timed_cycle_count
    return *map(recorder.compute_return, counts), counts[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=CYCLES, default=list(CYCLES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[20, 21, 22])
    parser.add_argument("--milliseconds", type=float, default=3.0, help="CPU time for each cycle")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    print("| Task | Peer | Equal cycles | Equal time | Cycles in that time |\n" + "|---" * 5 + "|")
    for task, algorithm in SETTINGS:
        if task in arguments.tasks:
            runs = [
                measure_peer(task, algorithm, s, arguments.milliseconds) for s in arguments.seeds
            ]
            cells = " | ".join(f"{mean:,.0f}" for mean in np.mean(runs, axis=0))
            print(f"| {task} | {algorithm.__name__} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
